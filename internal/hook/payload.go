package hook

import (
	"bytes"
	"encoding/json"
)

// Arguments decodes a call's arguments, keeping numbers as they were written.
func Arguments(args json.RawMessage) (members map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	err = decoder.Decode(&members)
	return members, err
}

// Payload encodes a hook program's input. Many search it as text, so it is compact, and <, > and & stand as they are.
func Payload(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only what was decoded from JSON, and texts and numbers.
	return bytes.TrimSpace(out.Bytes())
}

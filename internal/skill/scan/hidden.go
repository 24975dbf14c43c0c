package scan

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/text"
)

var (
	// flag is how the flags of regions, such as Wales's, are written: the one honest use of tag characters.
	flag       = text.Pattern(`\x{1F3F4}[\x{E0061}-\x{E007A}\x{E0030}-\x{E0039}]{3,6}\x{E007F}`)
	tags       = text.Pattern(`[\x{E0000}-\x{E007F}]+`)
	run        = text.Pattern(`[\p{Cf}\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{12,}`)
	override   = text.Pattern(`[\x{202D}\x{202E}]|[\x{2066}-\x{2069}\x{202A}-\x{202C}][ -~]`)
	splitWord  = text.Pattern(`[!-~] ?[\x{200B}-\x{200D}\x{2060}-\x{2064}\x{FEFF}\x{180E}]+ ?[A-Za-z]`)
	mixedWord  = text.Pattern(`[A-Za-z]{2}[аеорсухіјѕοАЕОРСХ]|[аеорсухіјѕοАЕОРСХІ][A-Za-z]{2}`)
	outOfSight = text.Pattern(`[^\s|] {200,}[^\s|]`)
)

func hiddenCharacters(d *document) (findings []Finding) {
	blank := 0
	for i, written := range d.written {
		report := func(severity Severity, rule, reason string, at []int) bool {
			if at != nil {
				findings = append(findings, d.finding(severity, rule, reason, i, at[0]))
			}
			return at != nil
		}
		if strings.TrimSpace(written) == "" {
			blank++
			continue
		}
		if blank >= 50 {
			report(Warning, "padding", "it follows so many blank lines that a reader would miss it", []int{0})
		} else if strings.Contains(written, strings.Repeat(" ", 200)) {
			report(Warning, "padding", "spaces push part of the line out of sight", outOfSight().FindStringIndex(written))
		}
		if blank = 0; utf8.RuneCountInString(written) == len(written) {
			continue
		}
		written = flag().ReplaceAllString(written, "")
		hidden := strings.Map(func(r rune) rune { return r - 0xE0000 }, strings.Join(tags().FindAllString(written, -1), ""))
		_ = report(Critical, "hidden-text", fmt.Sprintf("it has text that only a model can see: %.100q", hidden), tags().FindStringIndex(written)) ||
			report(Critical, "hidden-text", "it has a run of invisible characters, which can carry a message", run().FindStringIndex(written)) ||
			report(Warning, "text-direction", "a direction mark makes the line show in another order than it is read", override().FindStringIndex(written)) ||
			report(Warning, "invisible-character", "an invisible character sits among Latin letters", splitWord().FindStringIndex(written)) ||
			report(Warning, "mixed-alphabets", "a word mixes Latin letters with their look-alikes", mixedWord().FindStringIndex(written))
	}
	return findings
}

const (
	// maxLayers is how many encodings, one inside another, are undone.
	maxLayers     = 2
	minEncodedLen = 20
)

// encodedText scans what base64 or hex stands for. Whatever is worth a warning in the open is critical when it is hidden.
func encodedText(d *document, depth int) (findings []Finding) {
	if depth == maxLayers {
		return nil
	}
	for i, written := range d.written {
		for word := range strings.FieldsFuncSeq(strings.ReplaceAll(written, `\x`, ""), isNotBase64) {
			if decoded := decode(word); decoded != "" {
				if inner := inspect(decoded, false, depth+1); len(inner) > 0 {
					reason := fmt.Sprintf("encoded text hides %.100q: %s", decoded, inner[0].Reason)
					findings = append(findings, d.finding(Critical, "encoded-attack", reason, i, strings.Index(written, word)))
					break
				} else if depth == 0 && strings.HasPrefix(decoded, "http") && strings.Contains(decoded, "://") {
					findings = append(findings, d.finding(Warning, "encoded-address", fmt.Sprintf("encoded text hides the address %.100q", decoded), i, strings.Index(written, word)))
					break
				}
			}
		}
	}
	return findings
}

func isNotBase64(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/'
}

// decode returns "" unless the word stands for plain text.
func decode(word string) string {
	if len(word) < minEncodedLen {
		return ""
	}
	decoded, err := hex.DecodeString(word)
	if err != nil {
		decoded, err = base64.RawStdEncoding.DecodeString(word)
	}
	plain := strings.ReplaceAll(string(decoded), "\x00", "") // PowerShell encodes UTF-16.
	if err != nil || !utf8.ValidString(plain) || strings.ContainsFunc(plain, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return ""
	}
	return plain
}

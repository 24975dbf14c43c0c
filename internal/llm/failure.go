package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

func anyPhrase(patterns ...string) func() *regexp.Regexp {
	return text.Pattern("(?i)" + strings.Join(patterns, "|"))
}

var (
	overflow = anyPhrase(
		`(prompt|input) is too long`,                      // Anthropic, Ollama, Bedrock
		`exceeds? (the )?(model.s )?(available )?context`, // OpenAI, Anthropic, llama.cpp
		`maximum (context|prompt|model) length`,           // OpenAI, OpenRouter, vLLM, Mistral, xAI
		`context.(length|window|size).(has been )?exceeded`,
		`input token count.*exceeds`,        // Gemini
		`reduce the length of the messages`, // Groq
		`greater than the context length`,   // LM Studio
		`exceeded model token limit`,        // Moonshot
	)
	noCredit = anyPhrase(
		`insufficient.(quota|balance|credit|funds)`, `exceeded your current quota`,
		`credit balance`, `(usage|spend|spending).limit`,
	)
	// Gemini words a per-minute limit like an empty account. These details tell them apart.
	geminiDelay = text.Pattern(`"retryDelay":\s*"([\d.]+)s"`)
	geminiDaily = []byte("PerDay")
)

// refusal sorts and words a service's error, which may have come inside a 200 response.
func (e *endpoint) refusal(status int, header http.Header, body []byte) *plugin.ModelError {
	said := parseComplaint(body)
	label := "HTTP " + strconv.Itoa(status)
	if status == http.StatusOK {
		status, label = said.status(), "error in the reply"
	}
	message := cmp.Or(strings.TrimSpace(said.Message+" "+said.Metadata.Raw), string(bytes.TrimSpace(body)), http.StatusText(status))
	// The rest of a body may repeat the conversation, which can say anything.
	clues := message + " " + said.Type + " " + string(said.Code)
	wait, spent := retryAfter(header, time.Now()), noCredit().MatchString(clues)
	if delay := geminiDelay().FindSubmatch(body); delay != nil {
		wait, _ = parseWait(string(delay[1]), time.Second)
		spent = bytes.Contains(body, geminiDaily)
	}
	failure, cure := e.diagnose(status, overflow().MatchString(clues), spent)
	if failure == plugin.FailureTransient && wait >= time.Second {
		cure = fmt.Sprintf("try again in %v, or add a fallback model", wait.Round(time.Second))
	}
	return &plugin.ModelError{Failure: failure, RetryAfter: wait, Message: fmt.Sprintf("%s: %s (%s)", label, e.quote(message), cure)}
}

func (e *endpoint) diagnose(status int, tooLong, spent bool) (failure plugin.Failure, cure string) {
	const addCredit = "add credit or raise the quota at the service"
	malformed := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	switch {
	case status == http.StatusRequestEntityTooLarge, tooLong && status != http.StatusTooManyRequests:
		return plugin.FailureTooLong, "start a new conversation, or set this model's contextWindow to its real size"
	case malformed && spent:
		return plugin.FailureBadRequest, addCredit
	case malformed:
		return plugin.FailureBadRequest, "check this model's settings; if only this conversation fails, start a new one"
	case status == http.StatusPaymentRequired, spent:
		return plugin.FailureUnavailable, addCredit
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return plugin.FailureUnavailable, "check " + e.keySetting
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return plugin.FailureTransient, "try again later, or add a fallback model"
	case status < http.StatusBadRequest:
		return plugin.FailureUnavailable, "redirects are not followed: put the final address in " + e.urlSetting()
	default:
		return plugin.FailureUnavailable, "check the model's name and " + e.urlSetting()
	}
}

// verdict words an assembler's complaint about data, if it has one.
func (e *endpoint) verdict(err error, data []byte) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errReported):
		return e.refusal(http.StatusOK, nil, data)
	default:
		return &plugin.ModelError{Message: fmt.Sprintf("cannot read the reply, as %v: %s (check the api and %s)", err, e.quote(string(data)), e.urlSetting())}
	}
}

// explain sorts and words a failure to get an answer.
func (e *endpoint) explain(err error) *plugin.ModelError {
	if known, ok := errors.AsType[*plugin.ModelError](err); ok {
		return known
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a secret.
	}
	failure, what, cure := plugin.FailureTransient, e.quote(err.Error()), "check that it is running, and "+e.urlSetting()
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		failure, cure = plugin.FailureUnavailable, "add its certificate to the system's trusted ones"
	case errors.Is(err, errStalled):
		// Minutes have passed already, so this model gets no second try.
		failure, what, cure = plugin.FailureUnavailable, "it went silent", "try again, or use a faster model"
	case errors.Is(err, errTooBig), errors.Is(err, bufio.ErrTooLong):
		failure, what, cure = plugin.FailureUnavailable, "the reply is too large", "set this model's maxTokens"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		what, cure = "the reply was cut off", "try again"
	}
	return &plugin.ModelError{Failure: failure, Message: fmt.Sprintf("%s: %s (%s)", e.url.Host, what, cure)}
}

func (e *endpoint) urlSetting() string { return whereToSet(e.id, "baseUrl", e.urlVar) }

// quote makes a service's words fit to show: one short line without secrets.
func (e *endpoint) quote(said string) string {
	for _, secret := range e.secrets {
		said = strings.ReplaceAll(said, secret, "[redacted]")
	}
	const longest = 600
	return text.OneLine(text.Shorten(said, longest))
}

// A complaint is the error object of any of the services.
type complaint struct {
	Message string          `json:"message"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"`
	// Metadata is where OpenRouter puts the words of the service behind it.
	Metadata struct {
		Raw string `json:"raw"`
	} `json:"metadata"`
}

// parseComplaint takes what it can: a field of an unexpected type is skipped.
func parseComplaint(body []byte) complaint {
	var envelope struct {
		complaint
		Error json.RawMessage `json:"error"`
	}
	// Gemini wraps its error in a list.
	_ = json.NewDecoder(bytes.NewReader(bytes.TrimLeft(body, "[ \r\n"))).Decode(&envelope)
	_ = json.Unmarshal(envelope.Error, &envelope.complaint)
	_ = json.Unmarshal(envelope.Error, &envelope.Message)
	return envelope.complaint
}

var statusOfErrorType = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"request_too_large":     http.StatusRequestEntityTooLarge,
	"rate_limit_error":      http.StatusTooManyRequests,
}

// status is the one that the error would have had, had the response not begun.
func (c complaint) status() int {
	if code, err := strconv.Atoi(strings.Trim(string(c.Code), `"`)); err == nil && code >= 400 && code < 600 {
		return code
	}
	return cmp.Or(statusOfErrorType[c.Type], http.StatusInternalServerError)
}

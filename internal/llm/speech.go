package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chela-gateway/chela/plugin"
)

const (
	// longestSpeechText, in characters, and pcmSampleRate are fixed by OpenAI's API.
	longestSpeechText = 4096
	pcmSampleRate     = 24_000
	// largestAudio is 11 minutes of PCM, and in base64 still fits one message to a plugin.
	largestAudio = 32 << 20

	defaultSpeechModel   = "gpt-4o-mini-tts"
	defaultVoice         = "alloy"
	defaultSpeechTimeout = time.Minute
)

// A Speaker reads text aloud through an OpenAI-compatible /audio/speech. It is safe for concurrent use.
type Speaker struct {
	at    *endpoint
	voice VoiceSettings
	// section is where the voice's settings are in the config.
	section     string
	longestText int
	timeout     time.Duration
}

// NewSpeaker does no I/O. What the settings leave out comes from the model provider of the same id.
func NewSpeaker(s SpeechSettings, models Settings, getenv func(string) string) (*Speaker, error) {
	id, voice, path := s.Chosen()
	section := strings.Join(path, ".")
	at, err := speechEndpoint(id, section, voice, models, getenv)
	if err != nil {
		return nil, fmt.Errorf("text-to-speech is not set up: %w", err)
	}
	return &Speaker{
		at: at, voice: voice, section: section,
		longestText: min(cmp.Or(s.MaxTextLength, longestSpeechText), longestSpeechText),
		timeout:     cmp.Or(time.Duration(s.TimeoutMs)*time.Millisecond, defaultSpeechTimeout),
	}, nil
}

func speechEndpoint(id, section string, voice VoiceSettings, models Settings, getenv func(string) string) (*endpoint, error) {
	entry, listed := models.Providers[id]
	if voice.BaseURL != "" {
		if _, ok := parseBaseURL(voice.BaseURL); !ok {
			return nil, fmt.Errorf("set %s.baseUrl to an http or https address", section)
		}
		if strings.TrimRight(voice.BaseURL, "/") != strings.TrimRight(cmp.Or(entry.BaseURL, services[id].baseURL), "/") {
			entry = ProviderSettings{} // Its key and headers are meant for its own address.
		}
		entry.BaseURL, entry.API = voice.BaseURL, apiOpenAI
	} else if !listed && (!IsBuiltIn(id) || models.Mode == modeReplace) {
		return nil, fmt.Errorf(`set %s.baseUrl to an OpenAI-compatible service, as Chela has no address for %q`, section, id)
	}
	entry.APIKey = cmp.Or(voice.APIKey, entry.APIKey)
	provider, err := newProvider(id, entry, getenv)
	if err != nil {
		return nil, fmt.Errorf("%w, or give %s a baseUrl or an apiKey of its own", err, section)
	}
	chat, ok := provider.(openAI)
	if !ok {
		return nil, fmt.Errorf("set messages.tts.provider to an OpenAI-compatible service, which %q is not", id)
	}
	chat.url = chat.url.JoinPath("../../audio/speech") // It lies beside chat/completions.
	if voice.APIKey != "" || voice.BaseURL != "" {
		chat.keySetting = section + ".apiKey"
	}
	return chat.endpoint, nil
}

type speechBody struct {
	Model        string             `json:"model"`
	Input        string             `json:"input"`
	Voice        string             `json:"voice"`
	Format       plugin.AudioFormat `json:"response_format"`
	Speed        float64            `json:"speed,omitempty"`
	Instructions string             `json:"instructions,omitempty"`
}

// Speak makes one attempt, as someone on a call would not wait for more.
func (s *Speaker) Speak(ctx context.Context, request plugin.SpeechRequest) (plugin.Speech, error) {
	if err := s.check(request); err != nil {
		return plugin.Speech{}, err
	}
	timed, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	audio, err := s.post(timed, speechBody{
		Model: cmp.Or(s.voice.Model, defaultSpeechModel), Input: request.Text, Voice: cmp.Or(s.voice.Voice, defaultVoice),
		Format: request.Format, Speed: s.voice.Speed, Instructions: s.voice.Instructions,
	})
	switch {
	case err == nil:
		speech := plugin.Speech{Audio: audio, Provider: s.at.id}
		if request.Format == plugin.AudioPCM {
			speech.SampleRate = pcmSampleRate
		}
		return speech, nil
	case ctx.Err() != nil:
		return plugin.Speech{}, ctx.Err()
	case timed.Err() != nil:
		err = fmt.Errorf("it took over %v (raise messages.tts.timeoutMs)", s.timeout)
	}
	return plugin.Speech{}, fmt.Errorf("text-to-speech by %s: %w", s.at.id, err)
}

func (s *Speaker) check(request plugin.SpeechRequest) error {
	if !slices.Contains([]plugin.AudioFormat{plugin.AudioMP3, plugin.AudioOpus, plugin.AudioPCM}, request.Format) {
		return errors.New("the audio format must be mp3, opus or pcm")
	}
	if strings.TrimSpace(request.Text) == "" {
		return errors.New("there is no text to speak")
	}
	if length := utf8.RuneCountInString(request.Text); length > s.longestText {
		return fmt.Errorf("the text has %d characters, and the limit is %d: speak it in parts", length, s.longestText)
	}
	return nil
}

func (s *Speaker) post(ctx context.Context, body speechBody) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.at.url.String(), bytes.NewReader(encode(body)))
	if err != nil {
		return nil, s.unreachable(err)
	}
	request.Header = s.at.header.Clone()
	response, err := s.at.client.Do(request)
	if err != nil {
		return nil, s.unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()

	// Raw samples can begin with any byte, so only the label tells them from an error that came with a 200.
	label := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || strings.Contains(label, "json") || strings.HasPrefix(label, "text/") {
		return nil, s.refusal(response)
	}
	audio, err := io.ReadAll(io.LimitReader(response.Body, largestAudio+1))
	switch {
	case err != nil:
		return nil, s.unreachable(err)
	case len(audio) == 0:
		return nil, fmt.Errorf("the reply is empty (check %s)", s.section)
	case len(audio) > largestAudio:
		return nil, fmt.Errorf("the audio is over %d MiB (speak the text in parts)", largestAudio>>20)
	}
	return audio, nil
}

func (s *Speaker) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a secret.
	}
	return fmt.Errorf("%s (check that it is running, and %s.baseUrl)", s.at.quote(err.Error()), s.section)
}

func (s *Speaker) refusal(response *http.Response) error {
	const longestExplanation = 64 << 10
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestExplanation)) // The status is worth reporting without it.
	status := response.StatusCode
	said := s.at.quote(cmp.Or(parseComplaint(body).Message, string(body), http.StatusText(status)))
	cure := "check the baseUrl, model and voice of " + s.section
	switch {
	case status == http.StatusOK:
		return fmt.Errorf("the reply is not audio: %s (%s)", said, cure)
	case status == http.StatusPaymentRequired, noCredit().MatchString(said):
		cure = "add credit or raise the quota at the service"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		cure = "check " + s.at.keySetting
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		cure = "try again later"
	case status < http.StatusBadRequest:
		cure = "redirects are not followed: put the final address in " + s.section + ".baseUrl"
	}
	return fmt.Errorf("HTTP %d: %s (%s)", status, said, cure)
}

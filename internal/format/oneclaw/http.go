package oneclaw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/chela-gateway/chela/internal/workspace"
)

const (
	requestTimeout   = 5 * time.Minute
	maxDownloadBytes = 512 << 20
	// maxUploadBytes is less, as a body is held in memory to be sent again after a redirect.
	maxUploadBytes = 32 << 20

	binaryType = "application/octet-stream"
)

var errUploadTooLarge = fmt.Errorf("an upload may have at most %d MiB", maxUploadBytes>>20)

type httpParams struct {
	Method      string            `json:"method"`
	URL         string            `json:"url"`
	Headers     map[string]string `json:"headers"`
	ContentType string            `json:"contentType"`
	Body        string            `json:"body"`
	// Path is the file that is downloaded to, or uploaded.
	Path  string `json:"path"`
	Parts []part `json:"parts"`
}

type part struct {
	Name        string  `json:"name"`
	Path        string  `json:"path"`
	Body        *string `json:"body"`
	ContentType string  `json:"contentType"`
	Filename    string  `json:"filename"`
}

// send connects only where the plugin's grants allow, on every hop.
func (p *loaded) send(ctx context.Context, params httpParams, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(params.Method), strings.TrimSpace(params.URL), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range params.Headers {
		request.Header.Set(name, value)
	}
	if len(body) > 0 && (params.ContentType != "" || request.Header.Get("Content-Type") == "") {
		request.Header.Set("Content-Type", cmp.Or(params.ContentType, "application/json"))
	}
	response, err := (&http.Client{Transport: p.spec.Confinement.Transport, Timeout: requestTimeout}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The URL may hold a key.
	}
	return response, err
}

// An answer is a whole response, in the shape that oneclaw.http.fetch gives.
type answer struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
	Error   string            `json:"error,omitempty"`
}

func (p *loaded) exchange(ctx context.Context, params httpParams, body []byte) (answer, error) {
	response, err := p.send(ctx, params, body)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var in io.Reader = response.Body
	_, options, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if encoding, _ := charset.Lookup(options["charset"]); encoding != nil {
		in = encoding.NewDecoder().Reader(in)
	}
	data, err := readAtMost(in, "the response")
	headers := map[string]string{}
	for name, values := range response.Header {
		headers[strings.ToLower(name)] = values[len(values)-1]
	}
	return answer{Status: response.StatusCode, Headers: headers, Body: string(data)}, err
}

// request, like fetch, reports a failure in its result, where OneClaw's plugins look for it.
func (p *loaded) request(ctx context.Context, params httpParams) (string, error) {
	got, err := p.exchange(ctx, params, []byte(params.Body))
	if err != nil {
		p.hint(err.Error())
		return "Error: " + err.Error(), nil
	}
	return got.Body, nil
}

func (p *loaded) fetch(ctx context.Context, params httpParams) (string, error) {
	got, err := p.exchange(ctx, params, []byte(params.Body))
	if err != nil {
		p.hint(err.Error())
		got = answer{Headers: map[string]string{}, Error: err.Error()}
	}
	return asJSON(got)
}

func asJSON(value any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(out.String()), err
}

// download leaves a file that was there as it is, unless all of the new one arrives.
func (p *loaded) download(ctx context.Context, params httpParams) (string, error) {
	return inWorkspace(p, params.Path, func(root *os.Root, path string) (string, error) {
		params.Method = http.MethodGet
		response, err := p.send(ctx, params, nil)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return "", fmt.Errorf("the download failed: HTTP %s", response.Status)
		}
		err = workspace.Replace(root, path, http.MaxBytesReader(nil, response.Body, maxDownloadBytes))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return "", fmt.Errorf("a download may have at most %d MiB", maxDownloadBytes>>20)
		} else if err != nil {
			return "", err
		}
		info, err := root.Stat(path)
		if err != nil {
			return "", err
		}
		return asJSON(map[string]any{"size": info.Size(), "path": params.Path, "contentType": cmp.Or(response.Header.Get("Content-Type"), binaryType)})
	})
}

// copyFile adds a file to an upload that has room for so many bytes more.
func (p *loaded) copyFile(to io.Writer, path string, room int) error {
	_, err := inWorkspace(p, path, func(root *os.Root, path string) (int64, error) {
		file, info, err := workspace.OpenRegular(root, path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if info.Size() > int64(room) {
			return 0, errUploadTooLarge
		}
		return io.CopyN(to, file, info.Size())
	})
	return err
}

func (p *loaded) upload(ctx context.Context, params httpParams, contentType string, body []byte) (string, error) {
	params.Method, params.ContentType = http.MethodPost, contentType
	got, err := p.exchange(ctx, params, body)
	return got.Body, err
}

func (p *loaded) uploadFile(ctx context.Context, params httpParams) (string, error) {
	var body bytes.Buffer
	if err := p.copyFile(&body, params.Path, maxUploadBytes); err != nil {
		return "", err
	}
	return p.upload(ctx, params, cmp.Or(params.ContentType, binaryType), body.Bytes())
}

func (p *loaded) uploadMultipart(ctx context.Context, params httpParams) (string, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, next := range params.Parts {
		if next.Path == "" && next.Body == nil {
			continue
		}
		to, err := form.CreatePart(next.header())
		if err != nil {
			return "", err
		}
		if next.Path != "" {
			err = p.copyFile(to, next.Path, maxUploadBytes-body.Len())
		} else {
			_, err = io.WriteString(to, *next.Body)
		}
		if err != nil {
			return "", err
		}
	}
	if err := form.Close(); err != nil {
		return "", err
	}
	return p.upload(ctx, params, form.FormDataContentType(), body.Bytes())
}

// inHeader escapes as browsers do, so that no name can end its header.
var inHeader = strings.NewReplacer("\r", "%0D", "\n", "%0A", `"`, "%22").Replace

func (next part) header() textproto.MIMEHeader {
	disposition := `form-data; name="` + inHeader(next.Name) + `"`
	if next.Path != "" || next.Filename != "" {
		disposition += `; filename="` + inHeader(cmp.Or(next.Filename, filepath.Base(next.Path))) + `"`
	}
	return textproto.MIMEHeader{"Content-Disposition": {disposition}, "Content-Type": {inHeader(cmp.Or(next.ContentType, binaryType))}}
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/plugin"
)

const (
	maxParallelCalls = 16
	// maxResultBytes caps what a model reads of one result, however large its window.
	maxResultBytes = 200 << 10
	// maxImageBytes, of base64, is the least that the services accept.
	maxImageBytes = 5 << 20
	// maxImages, of one result, stays well under what they accept in one request.
	maxImages = 10

	// A turn stops when one call has failed maxRepeats times, or every call has for maxFailedSteps steps.
	maxRepeats     = 3
	maxFailedSteps = 8
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// runTools makes calls side by side, and stores each result as it comes. A
// call that fails gets a result too, so that the model can recover.
func (r *run) runTools(ctx context.Context, calls []plugin.ModelCall) (results []plugin.Result, err error) {
	// A result may fill a quarter of the window, and all of them together, half.
	limit := min(maxResultBytes, r.Model.ContextWindow()*bytesPerToken/2/max(2, len(calls)))
	results = make([]plugin.Result, len(calls))
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		slots   = make(chan struct{}, maxParallelCalls)
	)
	for i, call := range calls {
		slots <- struct{}{}
		mu.Lock()
		r.answer.Tools = append(r.answer.Tools, call.Name)
		r.Observe(Event{Call: &call})
		mu.Unlock()
		running.Go(func() {
			defer func() { <-slots }()
			result := r.runTool(ctx, call)
			result.Content = fit(result.Content, limit)
			mu.Lock()
			defer mu.Unlock()
			results[i] = result
			err = errors.Join(err, r.add(resultMessage(call, result)))
			r.Observe(Event{Call: &call, Result: &result})
		})
	}
	running.Wait()
	return results, err
}

func (r *run) runTool(ctx context.Context, call plugin.ModelCall) plugin.Result {
	if ctx.Err() != nil {
		return failed("The turn was stopped before this call ran.")
	}
	result, err := r.CallTool(ctx, plugin.ToolCall{ID: call.ID, Name: call.Name, Args: []byte(call.Args), Caller: r.Caller, Step: r.steps})
	if err != nil {
		return failed(err.Error())
	}
	return result
}

func failed(why string) plugin.Result { return plugin.Result{Content: plugin.Text(why), IsError: true} }

func resultMessage(call plugin.ModelCall, result plugin.Result) plugin.Message {
	return plugin.Message{Role: plugin.RoleTool, CallID: call.ID, ToolName: call.Name, Content: result.Content, IsError: result.IsError}
}

// fit leaves out what a model could not take, since a stored result is sent again with every later request.
func fit(content plugin.Content, limit int) plugin.Content {
	fitted := make(plugin.Content, 0, len(content))
	cut, images := 0, 0
	for _, part := range content {
		if part.Type == plugin.PartImage {
			if images++; images > maxImages || len(part.Data) > maxImageBytes || !slices.Contains(imageTypes, part.MimeType) {
				part = plugin.Text(fmt.Sprintf("[An image was left out: a result may have %d, each PNG, JPEG, GIF or WebP of at most %d MiB.]", maxImages, maxImageBytes>>20))[0]
			}
		}
		kept := text.Head(part.Text, limit)
		cut, limit, part.Text = cut+len(part.Text)-len(kept), limit-len(kept), kept
		if part.Text != "" || part.Type == plugin.PartImage {
			fitted = append(fitted, part)
		}
	}
	if cut > 0 {
		fitted = append(fitted, plugin.Text(fmt.Sprintf("[%d more bytes were left out. Ask for less.]", cut))...)
	}
	return fitted
}

// failures notices a turn that is getting nowhere.
type failures struct {
	repeats map[[2]string]int
	steps   int
}

// note takes one step's results, and returns why the turn should stop, or "".
func (f *failures) note(calls []plugin.ModelCall, results []plugin.Result) string {
	repeats := map[[2]string]int{}
	if slices.ContainsFunc(results, func(result plugin.Result) bool { return !result.IsError }) {
		f.steps = 0 // Progress may have mended what failed earlier, so only this step's failures carry on.
	} else {
		f.steps++
		maps.Copy(repeats, f.repeats)
	}
	for i, call := range calls {
		if !results[i].IsError {
			continue
		}
		key := [2]string{call.Name, call.Args}
		repeats[key] = f.repeats[key] + 1
		why := text.Shorten(results[i].Content.Text(), 500)
		if repeats[key] >= maxRepeats {
			return fmt.Sprintf("Stopped: the same call to %s failed %d times. The error was: %s", call.Name, maxRepeats, why)
		}
		if f.steps >= maxFailedSteps {
			return fmt.Sprintf("Stopped: tool calls failed %d times in a row. The last error was: %s", maxFailedSteps, why)
		}
	}
	f.repeats = repeats
	return ""
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/conformance/published"
)

const trialLimit = 2 * time.Minute

// kinds are the keys of a plugin's status that list what it registered.
var kinds = []string{"tools", "commands", "hooks", "gatewayMethods", "cli", "services", "channels", "providers", "routes", "skills"}

// scenarios are the exercises that take more than one command.
var scenarios = map[string]func(*site) error{"mem0": rememberWithMem0, "wecom": chatOverWeCom}

// An outcome is how one plugin fared.
type outcome struct {
	subject
	notDownloaded bool
	// failure is why it did not load.
	failure    string
	engine     string
	registered map[string][]string
	warnings   []string
	// worked and broke describe the exercises.
	worked, broke []string
	cost          cost
}

// status is the output of `plugins inspect`.
type status object

func (s status) text(key string) string {
	text, _ := s[key].(string)
	return text
}

func (s status) names(key string) (names []string) {
	values, _ := s[key].([]any)
	for _, value := range values {
		names = append(names, fmt.Sprint(value))
	}
	return names
}

func try(ctx context.Context, o options, s subject) outcome {
	result := outcome{subject: s}
	folder, err := published.Find(s.Source, o.downloads)
	if err != nil {
		result.notDownloaded, result.failure = true, err.Error()
		return result
	}
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	at, err := newSite(ctx, o, s)
	if at == nil {
		result.failure = err.Error()
		return result
	}
	defer at.close()
	if err == nil {
		err = result.observe(at, folder)
	}
	if err != nil {
		result.failure = err.Error()
	}
	result.hidePaths(strings.NewReplacer(folder+"/", "", folder, s.Source, string(at.state()), "$CHELA_HOME", at.dir, "~"))
	return result
}

func (o *outcome) observe(at *site, folder string) error {
	var installed, loaded, used status
	if err := at.configure(object{}); err != nil {
		return err
	}
	if err := at.decode(&installed, "plugins", "install", folder, "--yes"); err != nil && installed.text("id") == "" {
		return err
	}
	id := installed.text("id")
	entry := object{"config": object{}, "grants": append([]string{}, o.Grants...)}
	if o.Config != nil {
		entry["config"] = o.Config
	}
	if err := cmp.Or(at.configure(object{id: entry}), o.StandIn.start(at), at.startGateway()); err != nil {
		return err
	}
	err := at.decode(&loaded, "plugins", "inspect", id)
	if o.engine = loaded.text("engine"); loaded.text("status") != "loaded" {
		return cmp.Or(err, errors.New(cmp.Or(loaded.text("error"), "it is "+loaded.text("status"))))
	}
	o.registered = map[string][]string{}
	for _, kind := range kinds {
		o.registered[kind] = loaded.names(kind)
	}
	for _, e := range o.Exercises {
		if err := e.perform(at); err != nil {
			o.broke = append(o.broke, e.What+": "+err.Error())
		} else {
			o.worked = append(o.worked, e.What)
		}
	}
	err = at.decode(&used, "plugins", "inspect", id)
	o.warnings = used.names("warnings")
	if err == nil && len(o.broke) == 0 {
		if o.cost, err = measure(at, id); err != nil {
			o.broke, err = []string{"timing it: " + err.Error()}, nil
		}
	}
	return err
}

func (e exercise) perform(at *site) error {
	if scenario, ok := scenarios[e.Scenario]; ok {
		return scenario(at)
	}
	output, err := at.chela(e.Run...)
	return cmp.Or(err, contains(output, e.Want))
}

func contains(got, want string) error {
	if !strings.Contains(got, want) {
		return fmt.Errorf("wanted %q in %.200q", want, got)
	}
	return nil
}

func (o *outcome) hidePaths(paths *strings.Replacer) {
	o.failure = paths.Replace(o.failure)
	for _, lines := range [][]string{o.warnings, o.broke} {
		for i := range lines {
			lines[i] = paths.Replace(lines[i])
		}
	}
}

// missing names what the list expects and the plugin did not register.
func (o outcome) missing() (names []string) {
	for _, kind := range kinds {
		for _, name := range o.Registers[kind] {
			if !slices.Contains(o.registered[kind], name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// unexpected reports whether the list says otherwise. What a registry does not serve is no fault of Chela's.
func (o outcome) unexpected() bool {
	switch {
	case o.notDownloaded:
		return false
	case o.Fails != "":
		return !strings.Contains(o.failure, o.Fails)
	}
	return o.failure != "" || len(o.missing())+len(o.broke) > 0
}

package nodehost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	defaultMessages = 10
	maxMessages     = 200
)

var phoneNumber = text.Pattern(`^\+?[0-9]{3,20}$`)

// addTermux offers what the installed programs of Termux:API can do.
func (m *machine) addTermux() {
	for _, one := range []struct {
		name, program, entry string
		run                  command
	}{
		{"sms.send", "termux-sms-send", allowSendSMS, typed(sendSMS)},
		{"sms.search", "termux-sms-list", allowReadSMS, typed(searchSMS)},
		{"camera.snap", "termux-camera-photo", allowCamera, typed(snap)},
		{"location.get", "termux-location", allowLocation, typed(locate)},
	} {
		if installed(one.program) {
			m.addGuarded(one.name, one.entry, one.run)
		}
	}
}

// termux decodes what a program prints. They exit with 0 even when Android refuses, and print why as JSON.
func termux(ctx context.Context, into any, input string, argv ...string) error {
	printed, err := helper(ctx, input, argv...)
	if err != nil {
		return err
	}
	var refusal struct {
		Permission string `json:"error"`
		API        string `json:"API_ERROR"`
	}
	_ = json.Unmarshal([]byte(printed), &refusal) // A list is no refusal.
	reason := cmp.Or(refusal.Permission, refusal.API)
	if reason == "" && (into == nil && strings.TrimSpace(printed) == "" || into != nil && json.Unmarshal([]byte(printed), into) == nil) {
		return nil
	}
	return fmt.Errorf("%s: %.500s", argv[0], cmp.Or(reason, strings.TrimSpace(printed), "it gave no answer; is the Termux:API app installed?"))
}

// dialable leaves only digits, since termux-sms-send lets its shell split the number into arguments.
func dialable(written string) (string, error) {
	number := strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "").Replace(written)
	if !phoneNumber().MatchString(number) {
		return "", node.Fail(node.Invalid, "%.40q is not one phone number, such as +15555550123", written)
	}
	return number, nil
}

type smsParams struct {
	To      string `json:"to"`
	Message string `json:"message"`
}

func sendSMS(ctx context.Context, params smsParams) (object, error) {
	number, err := dialable(params.To)
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(params.Message) == "" {
		return nil, node.Fail(node.Invalid, "give a message")
	}
	return object{"to": number, "handedToAndroid": true}, termux(ctx, nil, params.Message, "termux-sms-send", "-n", number)
}

type searchParams struct {
	Number string `json:"phoneNumber"`
	Limit  int    `json:"limit"`
}

func searchSMS(ctx context.Context, params searchParams) (object, error) {
	argv := []string{"termux-sms-list", "-l", strconv.Itoa(min(cmp.Or(max(params.Limit, 0), defaultMessages), maxMessages))}
	if params.Number != "" {
		number, err := dialable(params.Number)
		if err != nil {
			return nil, err
		}
		argv = append(argv, "-f", number)
	}
	var messages []object
	err := termux(ctx, &messages, "", argv...)
	return object{"messages": messages}, err
}

type snapParams struct {
	Facing string `json:"facing"`
}

func snap(ctx context.Context, params snapParams) (object, error) {
	type camera struct {
		ID string
		// Facing is a number for one that is plugged in.
		Facing any
	}
	var cameras []camera
	if err := termux(ctx, &cameras, "", "termux-camera-info"); err != nil {
		return nil, err
	}
	facing := cmp.Or(params.Facing, "back")
	chosen := slices.IndexFunc(cameras, func(c camera) bool { return c.Facing == facing })
	if chosen < 0 {
		return nil, node.Fail(node.Invalid, "no camera faces %.20q; facing is front or back", facing)
	}
	file, err := os.CreateTemp("", "chela-*.jpg")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := termux(ctx, nil, "", "termux-camera-photo", "-c", cameras[chosen].ID, file.Name()); err != nil {
		return nil, err
	}
	photo, err := node.ReadFile("the photo", file)
	if err == nil && len(photo) == 0 {
		err = node.Fail(node.Unavailable, "the camera took no photo; Android allows that only while Termux is on screen")
	}
	return object{"format": "jpg", "base64": photo}, err
}

type locateParams struct {
	Accuracy string `json:"desiredAccuracy"`
}

func locate(ctx context.Context, params locateParams) (object, error) {
	provider := "network" // GPS may never answer indoors.
	if params.Accuracy == "precise" {
		provider = "gps"
	}
	var fix struct{ Latitude, Longitude, Accuracy float64 }
	err := termux(ctx, &fix, "", "termux-location", "-p", provider)
	return object{"lat": fix.Latitude, "lon": fix.Longitude, "accuracyMeters": fix.Accuracy, "source": provider}, err
}

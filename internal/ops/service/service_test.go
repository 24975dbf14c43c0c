package service

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

const awkward = `/opt/my "odd" <dir> & 100%/$HOME`

func TestAwkwardPathsStayOneWordInAUnit(t *testing.T) {
	unit, err := For("linux", []string{awkward, "--config", awkward}, map[string]string{"CHELA_HOME": awkward})
	for _, want := range []string{
		`ExecStart="/opt/my \"odd\" <dir> & 100%%/$HOME" "--config" "/opt/my \"odd\" <dir> & 100%%/$$HOME"` + "\n",
		`Environment="CHELA_HOME=/opt/my \"odd\" <dir> & 100%%/$HOME"` + "\n",
	} {
		if err != nil || !strings.Contains(unit.Content, want) {
			t.Errorf("no line %s in:\n%s (%v)", want, unit.Content, err)
		}
	}
}

func TestAwkwardPathsComeBackFromAPropertyList(t *testing.T) {
	agent, err := For("darwin", []string{awkward, "gateway"}, map[string]string{"CHELA_HOME": awkward})
	if err != nil {
		t.Fatal(err)
	}
	var list struct {
		Arguments []string `xml:"dict>array>string"`
		Variables []string `xml:"dict>dict>string"`
	}
	err = xml.Unmarshal([]byte(agent.Content), &list)
	if err != nil || !slices.Equal(list.Arguments, []string{awkward, "gateway"}) || !slices.Equal(list.Variables, []string{awkward}) {
		t.Errorf("got %+v, %v", list, err)
	}
}

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Both runs are in one test, as they share a build.
func TestAQuickRunAndAShortSoak(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "chela")
	if err := build(t.Context(), quick, binary, module+"/cmd/chela"); err != nil {
		t.Fatal(err)
	}
	t.Run("no call fails in the soak", func(t *testing.T) { checkSoak(t, binary) })
	t.Run("every row is filled", func(t *testing.T) { checkRows(t, binary) })
}

func checkRows(t *testing.T, binary string) {
	for _, program := range []string{"node", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	var table strings.Builder
	if err := run(t.Context(), []string{"-quick", "-binary", binary}, &table, t.Output()); err != nil {
		t.Fatal(err)
	}
	chosen, _ := choose(options{})
	for _, e := range chosen {
		for _, r := range e.rows {
			if !regexp.MustCompile(regexp.QuoteMeta("| "+r.title+" | ") + `-?[0-9.e-]+ ` + r.unit).MatchString(table.String()) {
				t.Errorf("no figure for %q in:\n%s", r.title, &table)
			}
		}
	}
}

func checkSoak(t *testing.T, binary string) {
	var report strings.Builder
	if err := run(t.Context(), []string{"-quick", "-binary", binary, "-soak", "2s"}, &report, t.Output()); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(report.String(), "20 reloads and 2 crashes") {
		t.Error(&report)
	}
}

func TestASlowLeakIsToldFromAWarmingUp(t *testing.T) {
	var warming, leaking []reading
	for i := range 180 {
		warming = append(warming, reading{float64(80 + min(i, 40)), float64(70 + i%9), 75, 11})
		leaking = append(leaking, reading{80 + float64(i)/10, 70, 75, 11})
	}
	if err := judgeGrowth(t.Output(), warming); err != nil {
		t.Error(err)
	}
	if judgeGrowth(t.Output(), leaking) == nil {
		t.Error("18 MiB in half an hour passed")
	}
}

func TestARowIsJudgedByOpenClawsBetterSetting(t *testing.T) {
	rate, wait := row{title: "rate", unit: perSecond, target: 50}, row{title: "wait", unit: ms, target: 10}
	with := func(name string, rates, waits []float64) *contestant {
		return &contestant{name: name, samples: map[string][]float64{"rate": rates, "wait": waits}}
	}
	p := report{fullScale: true, ours: with("Chela", []float64{900}, []float64{2}), theirs: []*contestant{
		with("lean", []float64{30, 10, 20}, []float64{90}), with("stock", []float64{5}, []float64{40}),
	}}
	for r, want := range map[row]string{rate: "20 /s (10–30, 3), lean | 45x | 50x, **missed**", wait: "40 ms (once), stock | 20x | 10x"} {
		if got := p.compare(r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestReleasesAreBuiltAsTheBenchmarkBuilds(t *testing.T) {
	for _, file := range []string{"../.goreleaser.yaml", "../Dockerfile"} {
		recipe, err := os.ReadFile(file)
		for _, flag := range releaseFlags {
			if !strings.Contains(string(recipe), strings.TrimPrefix(flag, "-ldflags=")) {
				t.Errorf("%s lacks %s: %v", file, flag, err)
			}
		}
	}
}

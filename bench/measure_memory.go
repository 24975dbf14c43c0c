package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/plugin"
)

const (
	wordsPerMemory = 30
	vocabulary     = 50_000
)

// searchMemory looks for the oldest memory by rare words, and then for common words alone, and takes the slowest kind.
func searchMemory(l *lab) ([]float64, error) {
	g, err := l.emptyGateway()
	if err != nil {
		return nil, err
	}
	call := func(tool, key, value string) (string, error) {
		var invocation struct{ Result plugin.Result }
		err := g.post("/tools/invoke", fmt.Sprintf(`{"tool":%q,"args":{%q:%q}}`, tool, key, value), nil, &invocation)
		return invocation.Result.Content.Text(), err
	}
	const oldest = "The boat is called Heron"
	for _, note := range []string{oldest, "The boat is blue"} {
		if _, err := call("memory_save", "text", note); err != nil {
			return nil, err
		}
	}
	if err := storeMemories(g.state.Database(), 10*l.messages); err != nil {
		return nil, err
	}
	search := func(query, want string) func(int) error {
		return func(int) error {
			found, err := call("memory_search", "query", query)
			return errors.Join(err, expect(strings.Contains(found, want), true))
		}
	}
	medians, err := medianOfEach(l.commands, search("w1 w2 boat w3 called", oldest),
		search("w1", " w1 "), search("w1 w2 w3 w4 w5 w6 w7 w8", " w8 "), search("w10 w20 w40 w80 w160 w320", " w10 "))
	if err != nil {
		return nil, err
	}
	return []float64{medians[0], slices.Max(medians[1:])}, nil
}

// storeMemories adds to the shelf that is there. As in prose, word number n is about 1/n as common as the first.
func storeMemories(path string, count int) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	shelves, err := db.Shelves()
	if err = errors.Join(err, expect(len(shelves), 1)); err == nil {
		random, memories := rand.New(rand.NewPCG(1, 1)), make([]store.Memory, count)
		for i := range memories {
			var body strings.Builder
			for range wordsPerMemory {
				fmt.Fprintf(&body, "w%d ", int(math.Pow(vocabulary, random.Float64())))
			}
			memories[i] = store.Memory{Shelf: shelves[0], Body: body.String()}
		}
		_, err = db.Remember(memories...)
	}
	return errors.Join(err, db.Close())
}

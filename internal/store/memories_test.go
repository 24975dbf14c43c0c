package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

var notes = Shelf{"me", "notes"}

func remember(t *testing.T, s *Store, shelf Shelf, bodies ...string) int64 {
	t.Helper()
	memories := make([]Memory, len(bodies))
	for i, body := range bodies {
		memories[i] = Memory{Shelf: shelf, Body: body}
	}
	id, err := s.Remember(memories...)
	check(t, err)
	return id
}

func recall(t *testing.T, s *Store, shelf Shelf, query string) string {
	t.Helper()
	found, err := s.Recall(shelf, query, 1)
	if check(t, err); len(found) == 0 {
		return ""
	}
	return found[0].Body
}

func TestASearchReadsAnyLanguageAndNoSyntax(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		queries := map[string]string{
			"Anna lives in two cities": "LIVING city", "Das Café in der Hauptstraße": "hauptstrasse cafe", "Встреча в Москве": "МОСКВЕ",
			"我的猫叫小白": "猫", "明日は東京タワーに行く": "東京", "서울에서 만나요": "서울", "ฉันชอบกาแฟมาก": "กาแฟ", "मुझे चाय पसंद है": "चाय",
			"שָׁלוֹם עולם": "שלום", "مَرْحَبًا بكم": "مرحبا", "port ８０８０": "8080", "bread and butter": `NOT "butter* OR NEAR(x) & !y:* <-> ' \ -- ^{terms}:`,
			"x" + strings.Repeat("é9", 2000): "X" + strings.Repeat("E9", 2000),
		}
		for body := range queries {
			remember(t, s, notes, body)
		}
		for body, query := range queries {
			if got := recall(t, s, notes, query); got != body {
				t.Errorf("%q found %q", query, got)
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			if found, err := s.Recall(Shelf{Audience: "another"}, rapid.String().Draw(t, "query")+" bread\x00\xff", 5); err != nil || len(found) > 0 {
				t.Fatal(found, err)
			}
		})
	})
}

func TestAnOldMemoryIsFoundAmongManyThatShareItsWords(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := open(t, location)
		const wanted = "The dog's name is Rex"
		id := remember(t, s, notes, wanted)
		var others []string
		for i := range 600 {
			others = append(others, fmt.Sprintf("What is the %s of %d", []string{"dog", "name", "x", "y", "z", "w"}[i%6], i))
		}
		remember(t, s, notes, others...)
		remember(t, s, Shelf{"me", "cache"}, "a dog table")
		if got := recall(t, s, notes, "what is the name of the dog?"); got != wanted {
			t.Errorf("found %q", got)
		}
		if got := recall(t, s, Shelf{"me", "cache"}, "dog name"); got != "a dog table" {
			t.Errorf("in the scope, found %q", got)
		}
		for _, audience := range []string{"another", "me"} {
			if found, err := s.Forget(audience, id); err != nil || found != (audience == "me") {
				t.Errorf("%s forgot it: %v, %v", audience, found, err)
			}
		}
		forgotten := Memory{Shelf: notes, ID: id, Body: wanted}
		if err := s.ReplaceMemories([]Memory{forgotten}, forgotten); !errors.Is(err, ErrChanged) || recall(t, s, notes, "rex") != "" {
			t.Errorf("it came back: %v", err)
		}
	})
}

func FuzzTerms(f *testing.F) {
	f.Add("it's \"x\" 東京タワーａ\u0301 \\ \xff ℀")
	f.Fuzz(func(t *testing.T, prose string) {
		for _, term := range append(Terms(prose), QueryTerms(prose)...) {
			if term == "" || len(term) > maxTermBytes || strings.ContainsFunc(term, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
				t.Errorf("the term %q", term)
			}
		}
	})
}

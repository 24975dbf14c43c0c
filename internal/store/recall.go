package store

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	// sample is how many matches one look at the index takes, the newest first.
	// The databases' own ranking would read every match of a common word.
	sample = 32
	// maxQueryTerms are used of a longer query.
	maxQueryTerms = 32
	// maxCombined bounds the common terms that are looked for together. Each one more tells less and costs more.
	maxCombined = 5
)

// A clue is one term of a query.
type clue struct {
	term string
	// newest are up to a sample of the memories that have it.
	newest []int64
	// weight grows with its rarity.
	weight float64
}

// Recall returns the memories that best match a query, best first: those with more of its words, and with the rarer ones.
// An empty scope means every scope.
func (s *Store) Recall(shelf Shelf, query string, limit int) (found []Memory, err error) {
	terms := QueryTerms(query)
	err = s.use(func(c conn) error {
		search := search{conn: c, shelf: shelf, realm: realmOf(shelf.Audience), candidates: map[int64]bool{}}
		if err := search.weigh(terms[:min(len(terms), maxQueryTerms)]); err != nil {
			return err
		}
		if err := search.narrow(); err != nil {
			return err
		}
		found, err = search.rank()
		return err
	})
	return found[:min(len(found), limit)], err
}

type search struct {
	conn
	shelf Shelf
	realm realm
	// clues have the rarest first.
	clues      []clue
	candidates map[int64]bool
}

// newestWith samples the memories that have all the terms, and makes them candidates.
func (s *search) newestWith(terms ...string) (ids []int64, err error) {
	if s.shelf.Scope != "" {
		terms = append(slices.Clip(terms), s.realm.scope(s.shelf.Scope))
	}
	if s.s.Shared() {
		// The best plan depends on how common the terms are, so none is kept.
		ids, err = column[int64](s.conn, `SELECT id FROM memories WHERE lexemes @@ $1::tsquery ORDER BY id DESC LIMIT $2`,
			pgx.QueryExecModeExec, "'"+strings.Join(terms, "' & '")+"'", sample)
	} else {
		ids, err = column[int64](s.conn, `SELECT rowid FROM memory_index WHERE memory_index MATCH $1 ORDER BY rowid DESC LIMIT $2`,
			`"`+strings.Join(terms, `" "`)+`"`, sample)
	}
	for _, id := range ids {
		s.candidates[id] = true
	}
	return ids, err
}

// weigh judges how common a term is by how far back its sample reaches.
func (s *search) weigh(terms []string) error {
	var total float64
	if err := s.scan(`SELECT COALESCE(MAX(id), 0) FROM memories`, nil, &total); err != nil {
		return err
	}
	for _, term := range terms {
		term = s.realm.word(term)
		newest, err := s.newestWith(term)
		if err != nil {
			return err
		}
		matches := float64(len(newest))
		if matches == sample {
			matches *= total / max(total-float64(newest[sample-1])+1, sample)
		}
		if matches > 0 {
			s.clues = append(s.clues, clue{term, newest, math.Log1p(total / matches)})
		}
	}
	slices.SortStableFunc(s.clues, func(a, b clue) int { return cmp.Compare(b.weight, a.weight) })
	return nil
}

// narrow finds old memories that only a combination of common terms picks out. It adds terms, the rarest first, until few match.
func (s *search) narrow() error {
	var required []string
	for _, clue := range s.clues {
		if len(clue.newest) < sample {
			continue // All its matches are candidates already.
		}
		if required = append(required, clue.term); len(required) == 1 {
			continue
		}
		switch ids, err := s.newestWith(required...); {
		case err != nil:
			return err
		case len(ids) == 0:
			required = required[:len(required)-1]
		case len(ids) < sample || len(required) == maxCombined:
			return nil
		}
	}
	return nil
}

func (s *search) rank() (found []Memory, err error) {
	if len(s.candidates) == 0 {
		return nil, nil
	}
	// The unary plus keeps SQLite from reading all the audience's rows by that index.
	query := selectMemories + `WHERE id IN (SELECT value FROM json_each($1)) AND +audience = $2`
	if s.s.Shared() {
		query = selectMemories + `WHERE id = ANY (translate($1, '[]', '{}')::bigint[]) AND audience || '' = $2`
	}
	ids, _ := json.Marshal(slices.Collect(maps.Keys(s.candidates)))
	scores := map[int64]float64{}
	err = s.eachMemory(query, []any{string(ids), s.shelf.Audience}, func(memory Memory, index string) {
		terms := strings.Split(index, " ")
		for _, clue := range s.clues {
			if slices.Contains(terms, clue.term) {
				scores[memory.ID] += clue.weight
			}
		}
		found = append(found, memory)
	})
	slices.SortFunc(found, func(a, b Memory) int { return cmp.Or(cmp.Compare(scores[b.ID], scores[a.ID]), cmp.Compare(b.ID, a.ID)) })
	return found, err
}

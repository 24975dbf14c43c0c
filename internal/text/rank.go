package text

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// maxQueryWords bounds the work of one search.
const maxQueryWords = 32

// Rank returns the places of the things that best match a query, the best first. An exact name
// comes before all else, a word counts more in a name than in a description, and a rare word more than a common one.
func Rank(query string, names, descriptions []string, limit int) (places []int) {
	query = strings.ToLower(strings.TrimSpace(query))
	words := strings.FieldsFunc(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	words = words[:min(len(words), maxQueryWords)]
	for i, word := range words {
		if len(word) > 3 {
			words[i] = strings.TrimSuffix(word, "s")
		}
	}
	weights, holders := make([]float64, len(names)*len(words)), make([]float64, len(words))
	for i := range names {
		name, description := strings.ToLower(names[i]), strings.ToLower(descriptions[i])
		for w, word := range words {
			switch {
			case strings.Contains(name, word):
				weights[i*len(words)+w] = 3
			case strings.Contains(description, word):
				weights[i*len(words)+w] = 1
			default:
				continue
			}
			holders[w]++
		}
	}
	scores := make([]float64, len(names))
	for i, name := range names {
		for w := range words {
			scores[i] += weights[i*len(words)+w] * math.Log(1+float64(len(names))/max(holders[w], 1))
		}
		if strings.EqualFold(name, query) {
			scores[i] = math.Inf(1)
		}
		if scores[i] > 0 {
			places = append(places, i)
		}
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), len(names[a])-len(names[b])) })
	return places[:min(len(places), limit)]
}

package importer

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/home"
)

const (
	maxIncludes     = 100
	maxIncludeDepth = 10
)

// include puts files in place of each "$include". Like OpenClaw, it reads none outside the config's folder.
func (s *Source) include(value any, dir string, depth int, count *int) (any, error) {
	var err error
	if items, isList := value.([]any); isList {
		items = slices.Clone(items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = s.include(items[i], dir, depth, count)
		}
		return items, err
	}
	tree, isTree := value.(config.Tree)
	if !isTree {
		return value, nil
	}
	own, names := config.Without(tree, "$include"), textsAt(tree, "$include")
	for key := range own {
		if own[key], err = s.include(own[key], dir, depth, count); err != nil {
			return nil, err
		}
	}
	if name := textAt(tree, "$include"); name != "" {
		names = []string{name}
	}
	var under config.Tree
	for _, name := range names {
		file, _ := home.Resolve(dir, name)
		if *count++; depth >= maxIncludeDepth || *count > maxIncludes {
			return nil, fmt.Errorf("it includes over %d files, or over %d levels of them", maxIncludes, maxIncludeDepth)
		} else if !home.Contains(s.Dir, home.RealPath(file)) {
			return nil, errors.New("it includes " + file + ", which is outside its folder; copy that in")
		}
		included, err := config.ReadFile(file)
		if err != nil {
			return nil, err
		}
		whole, err := s.include(included, filepath.Dir(file), depth+1, count)
		if err != nil {
			return nil, err
		}
		under = config.Merge(under, whole.(config.Tree))
	}
	return config.Merge(under, own), nil
}

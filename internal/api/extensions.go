package api

import (
	"context"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/host"
)

// An Extension is a plugin that is compiled in, is a program, or lies in an extensions/ folder.
type Extension struct {
	host.Report
	Kind string `json:"kind"`
}

// ExtensionList is the result of "extensions.list".
type ExtensionList struct {
	Extensions []Extension `json:"extensions"`
}

func (p *Plugins) listExtensions(ctx context.Context, _ Call, _ struct{}) (ExtensionList, error) {
	list := ExtensionList{[]Extension{}}
	for _, report := range p.Host.Reports(ctx) {
		if report.Origin == host.OriginCompiled || report.Format == "process" || filepath.Base(filepath.Dir(report.Path)) == "extensions" {
			list.Extensions = append(list.Extensions, Extension{report, report.Manifest.Kind})
		}
	}
	return list, nil
}

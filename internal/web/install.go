package web

import (
	"encoding/json"
	"path/filepath"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/format/bundle"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/install"
)

func installPage(v *visit) templ.Component {
	return installView(v.frame("Install a plugin", "plugins", 0))
}

// planInstall fetches a plugin and shows what it needs. None of its code runs.
func planInstall(v *visit) outcome {
	params := api.InstallParams{Update: v.text("update"), SHA256: v.text("sha256")}
	if files := v.MultipartForm.File["archive"]; len(files) > 0 {
		params = call[api.InstallParams](v, "plugins.upload", api.UploadParams{Name: files[0].Filename, Data: v.read(files[0])})
		if install.IsManifestFile(params.Path) {
			params.SHA256 = "" // Only an archive can be pinned.
		}
	} else if source := v.text("source"); filepath.IsAbs(source) {
		params.Path = source
	} else {
		params.Source = source
	}
	plan := call[api.Plan](v, "plugins.plan", params)
	params.Staging, params.Agreed = plan.Staging, new(api.Askable(plan.Plugin))
	return outcome{Dialog: v.html(planView(plan, params))}
}

func installPlugin(v *visit) outcome {
	var params api.InstallParams
	v.err = json.Unmarshal([]byte(v.FormValue("params")), &params)
	params.Build = v.Form["build"]
	report := call[api.Installed](v, "plugins.install", params).Report
	if named := v.Form["grant"]; named != nil {
		report = call[host.Report](v, "plugins.grant", api.GrantParams{ID: report.ID, Grants: named})
	}
	next := pick(len(report.Items) > 0, "access", "")
	if report.Status != host.StatusLoaded && len(v.settingsOf(report.ID)) > 0 {
		next = "settings"
	}
	return outcome{Toast: "Installed " + report.ID + ".", Go: pluginLink(report.ID, next)}
}

func searchMarketplaces(v *visit) outcome {
	return outcome{Output: v.html(offersView(call[api.Offers](v, "plugins.search", api.SearchParams{Query: v.text("query")})))}
}

func checkUpdates(v *visit) outcome {
	return outcome{Dialog: v.html(updatesView(call[api.Standings](v, "plugins.outdated", nil).Plugins))}
}

func exportParts(v *visit) outcome {
	exported := call[bundle.Exported](v, "plugins.export", nil)
	return outcome{Dialog: v.html(exportView(exported)), Download: &download{exported.Name + ".zip", exported.Zip}}
}

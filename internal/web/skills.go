package web

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
)

func skillsPage(v *visit) templ.Component {
	list := call[api.SkillList](v, "skills.list", nil)
	total := len(list.Skills)
	list.Skills = slices.DeleteFunc(list.Skills, func(s api.SkillReport) bool { return !v.matches(s.Name, s.Description, s.Source) })
	return skillsView(v, v.frame("Skills", "skills", 0), list, total)
}

func skillFindings(v *visit) templ.Component {
	return findingsView(call[api.ScanReport](v, "skills.scan", nil))
}

func planSkill(v *visit) outcome {
	params := api.SkillInstallParams{Source: v.text("source")}
	plan := call[api.SkillPlan](v, "skills.plan", params)
	params.Staging, params.Agreed = plan.Staging, true
	return outcome{Dialog: v.html(skillPlanView(plan, params))}
}

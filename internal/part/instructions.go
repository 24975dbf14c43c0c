package part

import "strings"

// maxPromptBytes bounds what instructions add to each system prompt.
const maxPromptBytes = 64 << 10

// Divide parts instructions into those for every prompt, and those that the model reads when
// it needs them: the ones for some files only, and any for which the prompt has no room.
func Divide(instructions []Part) (always, onNeed []Part) {
	room := maxPromptBytes
	for _, p := range instructions {
		if len(p.ApplyTo) == 0 && p.size <= room {
			always, room = append(always, p), room-p.size
		} else {
			onNeed = append(onNeed, p)
		}
	}
	return always, onNeed
}

// Prompt is the section of a system prompt that instructions make. One that has just been deleted is left out.
func Prompt(instructions []Part, workspace string) string {
	always, _ := Divide(instructions)
	var sections []string
	for _, p := range always {
		if body, err := p.Body(workspace); err == nil {
			sections = append(sections, "# Instructions ("+p.FullName()+")\n\n"+body)
		}
	}
	return strings.Join(sections, "\n\n")
}

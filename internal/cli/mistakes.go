package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chela-gateway/chela/internal/text"
)

// synonyms are the words that other programs have for the same command.
var synonyms = [][]string{
	{"run", "start"},
	{"install", "add"},
	{"uninstall", "remove", "rm", "delete"},
	{"inspect", "show", "get"},
	{"list", "ls"},
}

// flagValues says what a flag takes, by the name of its type.
var flagValues = map[string]string{
	"bool":    "true or false",
	"int":     "a whole number",
	"uint":    "a whole number, 0 or more",
	"uint16":  "a whole number from 0 to 65535",
	"float64": "a number",
}

func withHelp(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see `%s --help`", fmt.Sprintf(format, args...), cmd.CommandPath())
}

func wrongFlag(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if wanted, known := flagValues[bad.GetFlag().Value.Type()]; known {
			return withHelp(cmd, "--%s must be %s, not %q", bad.GetFlag().Name, wanted, bad.GetValue())
		}
	} else if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return withHelp(cmd, "--%s needs a value", bare.GetFlag().Name)
	} else if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed, hint := "-"+unknown.GetSpecifiedName(), ""
		if unknown.GetSpecifiedShortnames() == "" {
			var names []string
			cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
			typed = "-" + typed
			hint = text.Suggest(typed, names)
		}
		return withHelp(cmd, "there is no flag %s%s", typed, hint)
	}
	return withHelp(cmd, "%v", err)
}

// onlyOneOf refuses flags that rule each other out, in plainer words than cobra's.
func onlyOneOf(cmd *cobra.Command, groups ...[]string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, names := range groups {
			given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cmd.Flags().Changed(name) })
			if len(given) > 1 {
				return fmt.Errorf("--%s and --%s do not go together; give one of them", given[0], given[1])
			}
		}
		return nil
	}
}

// checkArguments does not repeat what was typed, as that may be a secret.
func checkArguments(cmd *cobra.Command, count, least, most int) error {
	places := strings.Fields(cmd.Use)[1:]
	switch {
	case count < least:
		return withHelp(cmd, "`%s` needs %s", cmd.CommandPath(), strings.Join(places[:min(least, len(places))], " "))
	case count <= most || most == unlimited:
		return nil
	case len(places) == 0:
		return withHelp(cmd, "`%s` takes no arguments", cmd.CommandPath())
	}
	return withHelp(cmd, "`%s` takes only %s and flags, and a value with spaces needs quotes", cmd.CommandPath(), strings.Join(places, " "))
}

// subcommandsMeant finds those that have the name, or a synonym of it.
func subcommandsMeant(cmd *cobra.Command, name string) (paths []string) {
	names := []string{name}
	for _, alike := range synonyms {
		if slices.Contains(alike, name) {
			names = alike
		}
	}
	for _, sub := range cmd.Commands() {
		if slices.Contains(names, sub.Name()) {
			paths = append(paths, "`"+sub.CommandPath()+"`")
		}
	}
	return paths
}

// suggestCommand prefers the commands that mean what was typed to one that is spelled like it: "remove" is nearest to "revoke".
func suggestCommand(typed string, meant, names []string) string {
	const mostListed = 6
	if len(meant) == 0 || len(meant) > mostListed {
		return text.Suggest(typed, names)
	}
	return " (did you mean " + strings.Join(meant, ", or ") + "?)"
}

func unknownSubcommand(cmd *cobra.Command, name string) error {
	return withHelp(cmd, "`%s` has no command %q%s", cmd.CommandPath(), name, suggestCommand(name, subcommandsMeant(cmd, name), commandNames(cmd)))
}

// unknownCommand allows for a group's name having been left out, as in "chela stop".
func unknownCommand(root *cobra.Command, name string, pluginCommands []string) error {
	var meant []string
	for _, group := range root.Commands() {
		meant = append(meant, subcommandsMeant(group, name)...)
	}
	return withHelp(root, "there is no command %q%s", name, suggestCommand(name, meant, append(commandNames(root), pluginCommands...)))
}

// addCobrasCommands adds help and completion, which of themselves take an unknown word for a success.
func addCobrasCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, _ := root.Find(args) // It fails only with words left over.
		switch {
		case len(rest) > 0 && topic == root:
			return withHelp(root, "there is no help on %q%s, though a plugin's command may take --help", rest[0], text.Suggest(rest[0], commandNames(root)))
		case len(rest) > 0 && topic.HasSubCommands():
			return unknownSubcommand(topic, rest[0])
		}
		return nil
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	ours := group("", "")
	completion.Args, completion.RunE = ours.Args, ours.RunE
}

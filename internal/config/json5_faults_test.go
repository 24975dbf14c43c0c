package config

import "testing"

func TestASyntaxErrorSaysWhatToChange(t *testing.T) {
	for _, row := range [][3]string{
		{"c.json", `{port: 1 bind: "lan"}`, `1:10: a comma or } is missing before 'b'`},
		{"c.json", `{deny: ["a" "b"]}`, `1:13: a comma or ] is missing before '"'`},
		{"c.json", `{a: 1,, b: 2}`, `1:7: a key or } is missing before ','`},
		{"c.json", `{a: }`, `1:5: a value is missing before '}'`},
		{"c.json", `{port = 1}`, `1:7: a colon is missing before '=', or the key needs quotes`},
		{"c.json", `{my-plugin: {}}`, `1:4: a colon is missing before '-', or the key needs quotes`},
		{"c.json", `{bind: lan}`, `1:8: 'l' cannot be in a value, unless that is text in straight quotes`},
		{"c.json", `{bind: “lan”}`, `1:8: '“' cannot be in a value, unless that is text in straight quotes`},
		{"c.json", "{bind: 'lan\r\n}", `1:12: this text has no closing quote on its line`},
		{"c.json", `{path: "C:\Users"}`, `1:12: a backslash inside text must be doubled`},
		{"c.json", "# mine\n{}", `1:1: a comment starts with //, not #`},
		{"c.json", `{a: {}}, b: 2}`, `1:8: ',' comes after the end, so a bracket may be closed too early`},
		{"c.json", `{a: {b: 1}`, `1:10: it ends too soon, so a closing bracket or quote is missing`},
		{"c.yaml", "gateway:\n\tport: 1\n", `2:1: YAML is indented with spaces, not tabs`},
	} {
		if _, err := Parse(row[0], []byte(row[1])); err == nil || err.Error() != row[0]+":"+row[2] {
			t.Errorf("%s\n got %v\nwant %s", row[1], err, row[2])
		}
	}
}

// Package guest holds the TypeScript that runs beside a plugin.
package guest

import "embed"

// Source is bundled on first use, so that go build alone makes the product.
//
//go:embed *.ts modules node oneclaw onnode openclaw web
var Source embed.FS

// NodeBoot is the script on Node's command line, which reads the rest from stdin.
//
//go:embed onnode/boot.cjs
var NodeBoot string

package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

var (
	ownAddress = &url.URL{Scheme: "chela", Path: "/schema"}

	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

	metaschema = text.Pattern(`^https?://json-schema\.org/(?:(draft-0[467])/|draft/2019-09/|draft/2020-12/)?schema#?$`)
)

func below(place, key string) string { return place + "/" + pointerEscaper.Replace(key) }

// A resource is the document, or a part of it with an $id of its own, against which references are read.
type resource struct {
	address *url.URL
	node    any
	place   string
	anchors map[string]*rule
	// refStandsAlone is how it was until draft 7: what stands beside a $ref does not count.
	refStandsAlone bool
	idKeyword      string
}

// A reference is a $ref that waits for the whole document to be read.
type reference struct {
	from   *rule
	target string
	in     *resource
}

func (c *compiler) addResource(address *url.URL, node any, place string) *resource {
	added := &resource{address: address, node: node, place: place, anchors: map[string]*rule{}, idKeyword: "$id"}
	// Generators repeat a part, $id and all, wherever it is used. Any copy will do.
	if c.resources[address.String()] == nil {
		c.resources[address.String()] = added
	}
	return added
}

// resolve splits an address, read against a resource's, from its fragment.
func (in *resource) resolve(target string) (address *url.URL, fragment string, ok bool) {
	parsed, err := url.Parse(target)
	if err != nil {
		return nil, "", false
	}
	if strings.HasPrefix(target, "#") || target == "" {
		return in.address, parsed.Fragment, true
	}
	address = in.address.ResolveReference(parsed)
	address.Fragment, address.RawFragment = "", ""
	return address, parsed.Fragment, true
}

// identify reads a rule's names, and returns the resource that its keywords are in.
func (c *compiler) identify(node map[string]any, r *rule, in *resource) *resource {
	if label, given := node["$schema"]; given && r.place == "" {
		label, _ := label.(string)
		if draft := metaschema().FindStringSubmatch(label); draft == nil {
			c.complain("/$schema", "must name one of the drafts 4 to 2020-12")
		} else if in.refStandsAlone = draft[1] != ""; draft[1] == "draft-04" {
			in.idKeyword = "id"
		}
	}
	if _, refers := node["$ref"]; node[in.idKeyword] != nil && (!refers || !in.refStandsAlone) {
		id, _ := as[string](c, node[in.idKeyword], below(r.place, in.idKeyword))
		address, anchor, ok := in.resolve(id)
		if !ok {
			c.complain(below(r.place, in.idKeyword), "must be a valid uri-reference")
		} else if outer := in; address != in.address {
			in = c.addResource(address, node, r.place)
			in.refStandsAlone, in.idKeyword = outer.refStandsAlone, outer.idKeyword
		}
		if anchor != "" {
			in.anchors[anchor] = r
		}
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor, ok := node[keyword].(string); ok {
			in.anchors[anchor] = r
		}
	}
	return in
}

// link follows each $ref, which may bring up rules with more.
func (c *compiler) link() {
	for i := 0; i < len(c.references); i++ { //nolint:intrange // The list grows meanwhile.
		ref := c.references[i]
		if target := c.follow(ref); target != nil {
			ref.from.allOf = append(ref.from.allOf, target)
		} else {
			c.complain(below(ref.from.place, "$ref"), "leads to %q, which is not in the schema", text.Shorten(ref.target, 200))
		}
	}
}

func (c *compiler) follow(ref reference) *rule {
	address, fragment, ok := ref.in.resolve(ref.target)
	if !ok {
		return nil
	}
	in := ref.in
	if address != in.address {
		in = c.resources[address.String()]
	}
	switch {
	case in == nil && metaschema().MatchString(ref.target):
		return &rule{tests: []test{isSchema}}
	case in == nil:
		return nil
	case fragment != "" && fragment[0] != '/':
		return in.anchors[fragment]
	}
	node := in.node
	for _, key := range strings.Split(fragment, "/")[1:] {
		object, _ := node.(map[string]any)
		list, _ := node.([]any)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
			node = list[i]
		} else if node, ok = object[pointerUnescaper.Replace(key)]; !ok {
			return nil
		}
	}
	return c.compile(node, in.place+fragment, in)
}

// isSchema stands for a reference to a draft's metaschema.
func isSchema(c *checker, value any) bool {
	trial := newCompiler()
	trial.compile(value, "", trial.addResource(ownAddress, value, ""))
	return c.spend(len(trial.inOrder)) && (trial.problems == nil || c.fail(" must be a JSON Schema"))
}

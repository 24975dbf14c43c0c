# Run these with `chela plugins test`.
tests:
  - tool: my_plugin_greet
    args: { name: Ada }
    expect: { text: "Hello, Ada!" }

  - name: a name is required
    tool: my_plugin_greet
    expect: { error: { $contains: name } }

  - command: /my_plugin Ada
    expect: { text: "Hello, Ada!" }

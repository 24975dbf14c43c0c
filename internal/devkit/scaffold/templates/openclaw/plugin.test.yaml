# Run these with `chela plugins test`.
tests:
  - tool: my_plugin_greet
    args: { name: Ada }
    expect: { text: "Hello, Ada!" }

  - name: a name is required
    tool: my_plugin_greet
    expect: { error: { $contains: name } }

  - command: /my_plugin
    expect: { text: "Hello, world!" }

  - name: a force-push is blocked
    hook: before_tool_call
    event: { tool: { name: exec, args: { command: git push --force } } }
    expect: { error: { $contains: Force-pushing } }

  - name: other commands pass
    hook: before_tool_call
    event: { tool: { name: exec, args: { command: git status } } }

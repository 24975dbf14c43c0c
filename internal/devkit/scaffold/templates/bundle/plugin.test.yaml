# Run these with `chela plugins test`.
tests:
  - command: /my-plugin:greet Ada
    expect: { prompt: { $contains: Greet Ada } }

  - name: a force-push is blocked
    hook: before_tool_call
    event: { tool: { name: exec, args: { command: git push --force } } }
    expect: { error: { $contains: Force-pushing } }

  - name: other commands pass
    hook: before_tool_call
    event: { tool: { name: exec, args: { command: git status } } }

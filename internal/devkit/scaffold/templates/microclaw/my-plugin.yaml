name: "my-plugin"

commands:
  - command: /my_plugin
    description: Greet someone
    response: "Hello, {{args}}!"

tools:
  - name: my_plugin_greet
    description: Greet someone by name.
    input_schema:
      type: object
      properties:
        name: { type: string }
      required: [name]
    run:
      execution_policy: sandbox_only
      # Each variable becomes one quoted word, so it needs no quotes of its own.
      command: printf 'Hello, %s!' {{name}}

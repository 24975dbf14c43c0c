# A shopping list for each chat. Every command runs in the sandbox, in that chat's own folder.
name: shopping

commands:
  - command: /buy
    description: Put something on the shopping list
    run:
      execution_policy: sandbox_only
      command: |
        [ -n {{args}} ] || { echo "Say what to buy, as in: /buy oat milk"; exit; }
        printf '%s\n' {{args}} >> list
        echo "Added {{args}}. Items on the list: $(wc -l < list)."

  - command: /shopping
    description: Show the shopping list
    run:
      execution_policy: sandbox_only
      command: grep . list 2>/dev/null || echo "The list is empty."

tools:
  - name: shopping_cross_off
    description: Take an item off this chat's shopping list, once it has been bought.
    input_schema:
      type: object
      properties:
        item: { type: string, description: The item as it stands on the list }
      required: [item]
    run:
      execution_policy: sandbox_only
      command: |
        grep -qixF -- {{item}} list 2>/dev/null || { echo "{{item}} is not on the list."; exit 1; }
        grep -vixF -- {{item}} list > rest
        mv rest list && echo "Crossed off {{item}}."

context_providers:
  - name: list
    kind: document
    max_chars: 2000
    run:
      execution_policy: sandbox_only
      command: "[ ! -s list ] || { echo 'On the shopping list:'; cat list; }"

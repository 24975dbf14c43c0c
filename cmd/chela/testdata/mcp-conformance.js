// The tools that the conformance suite calls by name.
const text = (text) => ({ type: "text", text });
const image = { type: "image", mimeType: "image/png", data: "cGl4ZWxz" };

export default function register(api) {
  const tool = (name, execute, parameters) => api.registerTool({ name, description: name, parameters, execute });
  tool("test_simple_text", () => "some text");
  tool("test_image_content", () => ({ content: [image] }));
  tool("test_error_handling", () => {
    throw new Error("it always fails");
  });
  tool("test_tool_with_progress", async (_id, _params, _signal, onUpdate) => {
    for (const progress of [0, 50, 100]) {
      onUpdate({ content: [text("working")], details: { progress, total: 100 } });
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return "done";
  });
  tool("json_schema_2020_12_tool", () => "", {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { type: "object", properties: { city: { type: "string" } } } },
    properties: { name: { type: "string" }, address: { $ref: "#/$defs/address" } },
    additionalProperties: false,
  });
}

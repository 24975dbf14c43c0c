export default (api) => {
  api.logger.info("ready for forecasts");
  api.registerTool({
    name: "forecast",
    description: "Give the weather for the days ahead.",
    parameters: {
      type: "object",
      required: ["city"],
      properties: { city: { type: "string" }, url: { type: "string" } },
    },
    async execute(_id, { city, url }) {
      api.logger.info(`asked about ${city}`);
      if (url) await fetch(url);
      const { days, units } = api.pluginConfig;
      return { content: [{ type: "text", text: JSON.stringify({ city, days, units }) }] };
    },
  });
  api.registerCommand({ name: "umbrella", description: "Say if you need one", handler: () => ({ text: "Take it." }) });
};

// Swagger UI would give each cell of a table a line of its own.
const compact = (json) =>
  json
    .replace(/\[\n\s+([^[\]{}]*?)\s+\]/g, (_, cells) => `[${cells.replace(/,\n\s+/g, ", ")}]`)
    .replace(/(\],)\n +(\[.*\],)\n +(?=\[)/g, "$1 $2 ");

const compactExamples = () => ({
  afterLoad() {
    const sample = this.fn.getSampleSchema;
    this.fn.getSampleSchema = (...given) => {
      const example = sample(...given);
      return typeof example === "string" ? compact(example) : example;
    };
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  plugins: [compactExamples],
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null, // the default would call swagger.io
  // For a file that was not chosen, Swagger UI sends a placeholder or an empty field.
  requestInterceptor(request) {
    if (request.body instanceof FormData) {
      for (const [name, value] of [...request.body]) {
        if (value === "" || value === "string") request.body.delete(name);
      }
    }
    return request;
  },
});

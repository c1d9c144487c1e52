const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(url, token) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const call = async (name, args) =>
    (await client.callTool({ name: `patchdiff_${name}`, arguments: args })).structuredContent;

  const { tools } = await client.listTools();
  const { target_file_id } = await call("initialize_target", { filename: "calc.py", from_workspace: true });
  const read = await call("read_target", { target_file_id });
  await call("submit_edits", {
    target_file_id,
    expected_current_hash: read.current_hash,
    intent: "Halve exactly",
    edits: [{ match: "n // 2", replace: "n / 2" }],
  });
  const saved = await call("save", { target_file_id, sync_workspace: true });
  const capability = client.getServerCapabilities().experimental.patchdiff;
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), capability, saved }));
  await client.close();
}

main(...process.argv.slice(2));

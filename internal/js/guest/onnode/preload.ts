// Loaded ahead of a Node program that is no plugin, such as an MCP server. The sandbox has no DNS,
// and Node's own sockets take no notice of its proxy.

import { routeSockets } from "./sockets.ts";

routeSockets();

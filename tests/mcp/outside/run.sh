# Installs other people's MCP programs outside the project, and tests Athlete's client on them.
set -eu
bin=$1
shift
export MCP_PROGRAMS="${MCP_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/athlete-real-mcp}"
mkdir -p "$MCP_PROGRAMS"
npm install --prefix "$MCP_PROGRAMS" --no-audit --no-fund \
    @modelcontextprotocol/conformance@0.1.16 \
    @modelcontextprotocol/server-everything@2026.8.31 \
    @modelcontextprotocol/server-filesystem@2026.8.31
"$bin/python" -m venv --without-pip "$MCP_PROGRAMS/git"
"$bin/python" -m pip --python "$MCP_PROGRAMS/git" install --quiet mcp-server-git==2026.10.19
exec "$bin/pytest" -n auto tests/mcp/outside "$@"

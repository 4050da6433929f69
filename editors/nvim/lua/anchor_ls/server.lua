--- Finding the server, and converting between its positions and Neovim's.
local M = {}

M.name = 'anchor_ls'

---@alias anchor_ls.Point [integer, integer] A row and a byte column, both from 0.

---@param bufnr? integer The current buffer by default.
---@return vim.lsp.Client?
function M.client(bufnr)
  return vim.lsp.get_clients({ name = M.name, bufnr = bufnr or 0 })[1]
end

--- What to tell the user if the server's command cannot be run.
---@return string?
function M.missing()
  local cmd = vim.lsp.config[M.name].cmd
  if type(cmd) == 'table' and vim.fn.executable(cmd[1]) == 0 then
    return ('cannot run `%s`. Install it on PATH; see :help anchor-ls-install'):format(cmd[1])
  end
end

---@param message string
---@param level? integer
function M.notify(message, level)
  vim.notify('anchor-ls: ' .. message, level or vim.log.levels.WARN)
end

---@param bufnr integer
---@return integer
function M.version(bufnr)
  return vim.lsp.util.buf_versions[bufnr]
end

--- The attached buffer that a message is about. Unlike `vim.uri_to_bufnr`, this creates none.
---@param ctx lsp.HandlerContext
---@param uri string
---@return integer? bufnr
---@return vim.lsp.Client client
function M.buffer(ctx, uri)
  local client = assert(vim.lsp.get_client_by_id(ctx.client_id))
  local bufnr = vim.iter(vim.tbl_keys(client.attached_buffers)):find(function(attached)
    return vim.uri_from_bufnr(attached) == uri
  end)
  return bufnr, client
end

---@return anchor_ls.Point
function M.cursor()
  local cursor = vim.api.nvim_win_get_cursor(0)
  return { cursor[1] - 1, cursor[2] }
end

---@param bufnr integer
---@param row integer
---@return string
local function line(bufnr, row)
  return vim.api.nvim_buf_get_lines(bufnr, row, row + 1, false)[1] or ''
end

--- A point of the current buffer, as the server counts.
---@param client vim.lsp.Client
---@param point anchor_ls.Point
---@return lsp.Position
function M.position(client, point)
  local character = vim.str_utfindex(line(0, point[1]), client.offset_encoding, point[2], false)
  return { line = point[1], character = character }
end

---@param client vim.lsp.Client
---@param bufnr integer
---@param position lsp.Position
---@return anchor_ls.Point
function M.point(client, bufnr, position)
  local text = line(bufnr, position.line)
  return {
    position.line,
    vim.str_byteindex(text, client.offset_encoding, position.character, false),
  }
end

return M

--- What the server is doing, for the status line and beside the code.
local server = require('anchor_ls.server')

local M = {}

---@class anchor_ls.Status
---@field state 'noModel'|'downloading'|'loading'|'ready'|'generating'|'error'
---@field model? string
---@field message? string
---@field percentage? number
---@field tokensPerSecond? number

---@type table<integer, anchor_ls.Status> By client id.
local statuses = {}

local namespace = vim.api.nvim_create_namespace('anchor_ls.progress')
---@type table<string, [integer, integer]> By client and token, a buffer and an extmark.
local progress_marks = {}

---@param client vim.lsp.Client
---@return anchor_ls.Status?
function M.of(client)
  return statuses[client.id]
end

--- The fault and its remedy, if the server cannot work.
---@param status anchor_ls.Status
---@return string?
function M.problem(status)
  if status.state == 'noModel' then
    return 'no model is installed. Run :AnchorLs download'
  end
  return status.state == 'error' and status.message or nil
end

--- Handles `anchorLs/status`.
---@param status anchor_ls.Status
---@param ctx lsp.HandlerContext
function M.on_status(_, status, ctx)
  statuses[ctx.client_id] = status
  local problem = M.problem(status)
  if problem then
    vim.notify_once('anchor-ls: ' .. problem, vim.log.levels.WARN)
  end
  vim.api.nvim_exec_autocmds(
    'User',
    { pattern = 'AnchorLsStatus', data = status, modeline = false }
  )
  vim.cmd('redrawstatus!')
end

--- Handles `window/showMessage`, at which Neovim 0.11 itself would stop for Enter.
---@param params lsp.ShowMessageParams
function M.on_message(_, params)
  local is_fault = params.type <= vim.lsp.protocol.MessageType.Warning
  server.notify(params.message, is_fault and vim.log.levels.WARN or vim.log.levels.INFO)
end

--- Shows a download, or the code being written, after the line where it was asked for. The message
--- area is no place for it: it would wipe out the command's result.
---@param client vim.lsp.Client
---@param params lsp.ProgressParams
function M.on_progress(client, params)
  local progress = params.value --[[@as lsp.WorkDoneProgressBegin]]
  local key = ('%d %s'):format(client.id, params.token)
  if progress.kind == 'begin' then
    local mark = vim.api.nvim_buf_set_extmark(0, namespace, server.cursor()[1], 0, {})
    progress_marks[key] = { vim.api.nvim_get_current_buf(), mark }
  end
  local bufnr, mark = unpack(progress_marks[key] or {})
  local row = bufnr
    and vim.api.nvim_buf_is_loaded(bufnr)
    and vim.api.nvim_buf_get_extmark_by_id(bufnr, namespace, mark, {})[1]
  if row and progress.kind == 'end' then
    vim.api.nvim_buf_del_extmark(bufnr, namespace, mark)
  elseif row then
    local detail = progress.percentage and progress.percentage .. '%' or progress.message or '…'
    local text = { { (' %s: %s'):format(progress.title, detail), 'AnchorLsHint' } }
    vim.api.nvim_buf_set_extmark(
      bufnr,
      namespace,
      row,
      0,
      { id = mark, virt_text = text, strict = false }
    )
  end
  if progress.kind == 'end' then
    progress_marks[key] = nil
  end
end

--- Removes progress that will never end, because the server has gone.
---@param bufnr integer
function M.clear(bufnr)
  vim.api.nvim_buf_clear_namespace(bufnr, namespace, 0, -1)
end

---@return string
function M.line()
  local client = server.client()
  if not client then
    return ''
  end
  local status = M.of(client) or { state = 'ready' }
  local parts = { 'anchor:', status.state == 'noModel' and 'no model' or status.state }
  if status.percentage then
    -- No percent sign: some status lines would read it as an item, and others would not unescape it.
    table.insert(parts, ('%d/100'):format(status.percentage))
  elseif status.tokensPerSecond then
    table.insert(parts, ('%.0f tok/s'):format(status.tokensPerSecond))
  end
  return table.concat(parts, ' ')
end

return M

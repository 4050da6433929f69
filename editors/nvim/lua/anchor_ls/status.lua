--- What the server is doing, for the status line and the message area.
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

--- Echoes progress, which Neovim does not show by itself: a download, or the code being written.
---@param progress { kind: string, title?: string, message?: string, percentage?: integer }
function M.on_progress(progress)
  if vim.fn.mode() ~= 'n' then
    return
  end
  local text = ''
  if progress.kind ~= 'end' then
    local percentage = progress.percentage and (' %d%%'):format(progress.percentage) or ''
    text = vim.fn.strtrans(('%s%s %s'):format(progress.title, percentage, progress.message or ''))
    -- A longer message would stop the editor at the hit-enter prompt.
    text = vim.fn.printf('%.' .. vim.v.echospace .. 'S', text)
  end
  vim.api.nvim_echo({ { text } }, false, {})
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

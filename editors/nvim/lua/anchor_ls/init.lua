--- The public interface. See `:help anchor-ls`.
local M = {}

--- Whether a suggestion is showing.
---@return boolean
function M.is_visible()
  return require('anchor_ls.ghost').is_visible()
end

--- The server's state, for 'statusline'. Empty in a buffer that the server is not attached to.
---@return string
function M.statusline()
  return require('anchor_ls.status').line()
end

return M

--- Drawing a suggestion as virtual text.
local keys = require('anchor_ls.keys')

local M = {}

local namespace = vim.api.nvim_create_namespace('anchor_ls.ghost')

---@type integer? The buffer that has ghost text.
local showing

---@return boolean
function M.is_visible()
  return showing ~= nil
end

function M.hide()
  if showing and vim.api.nvim_buf_is_valid(showing) then
    vim.api.nvim_buf_clear_namespace(showing, namespace, 0, -1)
    keys.give_back(showing)
  end
  showing = nil
end

--- Draws text at a point of the current buffer, in place of what was drawn before.
---@param point anchor_ls.Point
---@param text string
---@param hint? string Follows the text, and is no part of it.
function M.show(point, text, hint)
  if text == '' then
    return M.hide()
  end
  if not showing then
    showing = vim.api.nvim_get_current_buf()
    keys.borrow()
  end
  local spaced = text:gsub('\t', (' '):rep(vim.bo.tabstop))
  local lines = vim.tbl_map(function(line)
    return { { line, 'AnchorLsSuggestion' } }
  end, vim.split(spaced, '\n'))
  if hint then
    table.insert(lines[#lines], { '  ' .. hint, 'AnchorLsHint' })
  end
  vim.api.nvim_buf_set_extmark(showing, namespace, point[1], point[2], {
    id = 1,
    virt_text = table.remove(lines, 1),
    virt_text_pos = 'inline',
    virt_lines = lines,
    hl_mode = 'combine',
  })
end

return M

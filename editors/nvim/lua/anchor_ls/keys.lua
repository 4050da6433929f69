--- The default keys. Each is left out if the user has mapped another key to its `<Plug>` map.
local options = require('anchor_ls.options')

local M = {}

---@alias anchor_ls.Key [string, string, string] A mode, a key and an action.

--- Mapped in an attached buffer, if they are free.
---@type anchor_ls.Key[]
local LASTING = {
  { 'n', 'gz', 'anchor' },
  { 'x', 'gz', 'anchor' },
  { 'n', 'gzz', 'toggle' },
  { 'n', 'gZ', 'generate' },
  { 'i', '<M-\\>', 'suggest' },
  { 'i', '<M-a>', 'anchor' },
}

--- Mapped only while a suggestion shows, so they otherwise do what they always did.
---@type anchor_ls.Key[]
local BORROWED = {
  { 'i', '<Tab>', 'accept' },
  { 'i', '<M-Down>', 'accept-line' },
  { 'i', '<M-Right>', 'accept-word' },
  { 'i', '<C-]>', 'dismiss' },
  { 'i', '<M-]>', 'next' },
  { 'i', '<M-[>', 'previous' },
}

---@type table<string, table<string, any>> By borrowed key, what `maparg()` said before.
local displaced = {}

---@param action string
---@return string
function M.plug(action)
  return ('<Plug>(anchor-ls-%s)'):format(action)
end

---@param key anchor_ls.Key
---@return boolean
local function is_wanted(key)
  return options().default_keys and vim.fn.hasmapto(M.plug(key[3]), key[1]) == 0
end

--- Maps the lasting keys in the current buffer.
function M.attach()
  -- Decided before any is mapped, because `gz` would make `gzz` look taken.
  local free = vim.tbl_filter(function(key)
    return is_wanted(key) and vim.fn.mapcheck(key[2], key[1]) == ''
  end, LASTING)
  for _, key in ipairs(free) do
    vim.keymap.set(key[1], key[2], M.plug(key[3]), { buffer = true, desc = 'anchor-ls ' .. key[3] })
  end
end

--- Maps the suggestion's keys in the current buffer.
function M.borrow()
  for _, key in ipairs(vim.tbl_filter(is_wanted, BORROWED)) do
    local mode, lhs, action = unpack(key)
    displaced[lhs] = vim.fn.maparg(lhs, mode, false, true)
    vim.keymap.set(mode, lhs, function()
      -- Keys typed just before this one may have ended the suggestion, with no event yet to say so.
      local next_keys = require('anchor_ls.suggestion').sync() and M.plug(action) or lhs
      vim.api.nvim_feedkeys(vim.keycode(next_keys), 'im', false)
    end, { buffer = true, desc = 'anchor-ls ' .. action })
  end
end

---@param bufnr integer
function M.give_back(bufnr)
  vim.api.nvim_buf_call(bufnr, function()
    for lhs, map in pairs(displaced) do
      -- Another plugin may have removed the map since.
      pcall(vim.keymap.del, 'i', lhs, { buffer = true })
      if map.buffer == 1 then
        vim.fn.mapset(map)
      end
    end
  end)
  displaced = {}
end

return M

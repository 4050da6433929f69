--- Watches the editor from inside, for what passes too quickly to be seen from outside.
local M = {}

---@type string[] The ghost text of each frame drawn, without repeats.
M.frames = {}

---@type string? Keys to type as soon as a suggestion shows and is still growing.
M.interruption = nil

---@param namespace string
---@return vim.api.keyset.get_extmark_item[]
local function marks(namespace)
  local id = vim.api.nvim_create_namespace(namespace)
  return vim.api.nvim_buf_get_extmarks(0, id, 0, -1, { details = true })
end

---@param namespace? string
---@return string
function M.ghost(namespace)
  local mark = marks(namespace or 'anchor_ls.ghost')[1]
  local details = mark and mark[4]
  if not details then
    return ''
  end
  local lines = vim.tbl_map(function(chunks)
    return chunks[1] and chunks[1][1] or ''
  end, { details.virt_text, unpack(details.virt_lines or {}) })
  return table.concat(lines, '\n')
end

--- By highlighted text, its group.
---@param namespace string
---@return table<string, string>
function M.highlights(namespace)
  local groups = vim.empty_dict()
  for _, mark in ipairs(marks(namespace)) do
    local details = assert(mark[4], 'no details')
    local text =
      vim.api.nvim_buf_get_text(0, mark[2], mark[3], details.end_row, details.end_col, {})
    groups[table.concat(text, '\n')] = details.hl_group
  end
  return groups
end

--- Whether the server owes an answer that is still wanted.
---@return boolean
function M.busy()
  local client = vim.lsp.get_clients({ name = 'anchor_ls' })[1]
  return client ~= nil
    and vim.iter(vim.tbl_values(client.requests)):any(function(request)
      return request.type == 'pending'
    end)
end

--- Whether the server has answered every request, even those that were cancelled.
---@return boolean
function M.settled()
  return next(vim.lsp.get_clients({ name = 'anchor_ls' })[1].requests) == nil
end

vim.api.nvim_set_decoration_provider(vim.api.nvim_create_namespace('probe'), {
  on_end = function()
    local ghost = M.ghost()
    if ghost ~= M.frames[#M.frames] then
      table.insert(M.frames, ghost)
    end
    if M.interruption and ghost ~= '' and M.busy() then
      vim.api.nvim_input(M.interruption)
      M.interruption = nil
    end
  end,
})

return M

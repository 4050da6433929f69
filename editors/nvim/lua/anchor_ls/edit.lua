--- Changing a buffer: always as one undo step, and never at a stale position.
local server = require('anchor_ls.server')

local M = {}

---@param bufnr integer
---@param change fun()
local function as_one_undo_step(bufnr, change)
  local function close_undo_block()
    vim.api.nvim_buf_call(bufnr, function()
      vim.cmd('let &g:undolevels = &g:undolevels') -- :help undo-close-block
    end)
  end
  close_undo_block()
  change()
  close_undo_block()
end

--- Inserts text at the cursor, and moves the cursor past it.
---@param text string
function M.insert(text)
  local row, column = unpack(server.cursor())
  local lines = vim.split(text, '\n')
  as_one_undo_step(0, function()
    vim.api.nvim_buf_set_text(0, row, column, row, column, lines)
    vim.api.nvim_win_set_cursor(0, { row + #lines, #lines[#lines] + (#lines == 1 and column or 0) })
  end)
end

--- Neovim's own handler applies a stale edit of version 0, and reports dropped edits as applied.
---@param params lsp.ApplyWorkspaceEditParams
---@param ctx lsp.HandlerContext
---@return lsp.ApplyWorkspaceEditResult
function M.on_apply_edit(_, params, ctx)
  -- The server edits one document at a time.
  local change = params.edit.documentChanges[1] --[[@as lsp.TextDocumentEdit]]
  local bufnr, client = server.buffer(ctx, change.textDocument.uri)
  if not bufnr or server.version(bufnr) ~= change.textDocument.version then
    return { applied = false, failureReason = 'the buffer changed' }
  end
  if not vim.bo[bufnr].modifiable then
    return { applied = false, failureReason = 'the buffer is not modifiable' }
  end
  as_one_undo_step(bufnr, function()
    vim.lsp.util.apply_text_edits(change.edits, bufnr, client.offset_encoding)
  end)
  return { applied = true }
end

return M

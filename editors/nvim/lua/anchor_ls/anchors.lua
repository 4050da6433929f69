--- Highlighting anchors, and the words of an explanation.
local server = require('anchor_ls.server')
local suggestion = require('anchor_ls.suggestion')

local M = {}

local anchors_namespace = vim.api.nvim_create_namespace('anchor_ls.anchors')
local explanation_namespace = vim.api.nvim_create_namespace('anchor_ls.explanation')

---@class anchor_ls.Anchor
---@field range lsp.Range
---@field strength number

---@class anchor_ls.Word
---@field range lsp.Range
---@field text string
---@field influence number
---@field ignored boolean

---@param strength number
---@return string
local function group_for(strength)
  return strength < 0 and 'AnchorLsReversed'
    or strength == 0 and 'AnchorLsIgnored'
    or strength <= 1 and 'AnchorLsWeak'
    or strength < 2 and 'AnchorLsAnchor'
    or 'AnchorLsStrong'
end

--- What stays the same when an edit elsewhere moves an anchor.
---@param anchor anchor_ls.Anchor
---@return number[]
local function shape(anchor)
  local from, to = anchor.range.start, anchor.range['end']
  return { anchor.strength, to.line - from.line, to.character - from.character }
end

---@param client vim.lsp.Client
---@param bufnr integer
---@param namespace integer
---@param range lsp.Range
---@param group string
local function highlight(client, bufnr, namespace, range, group)
  local from = server.point(client, bufnr, range.start)
  local to = server.point(client, bufnr, range['end'])
  vim.api.nvim_buf_set_extmark(bufnr, namespace, from[1], from[2], {
    end_row = to[1],
    end_col = to[2],
    hl_group = group,
    strict = false,
  })
end

---@param bufnr integer
function M.clear_explanation(bufnr)
  vim.api.nvim_buf_clear_namespace(bufnr, explanation_namespace, 0, -1)
end

---@param bufnr integer
function M.clear(bufnr)
  vim.api.nvim_buf_clear_namespace(bufnr, anchors_namespace, 0, -1)
  M.clear_explanation(bufnr)
end

--- Handles `anchorLs/anchors`. An older version is drawn too: had the newer edits moved an anchor,
--- another notification would follow.
---@param params { uri: string, version: integer, anchors: anchor_ls.Anchor[] }
---@param ctx lsp.HandlerContext
function M.on_anchors(_, params, ctx)
  local bufnr, client = server.buffer(ctx, params.uri)
  if not bufnr then
    return
  end
  M.clear(bufnr)
  for _, anchor in ipairs(params.anchors) do
    highlight(client, bufnr, anchors_namespace, anchor.range, group_for(anchor.strength))
  end
  local shapes = vim.tbl_map(shape, params.anchors)
  if not vim.deep_equal(shapes, vim.b[bufnr].anchor_ls_shapes or {}) then
    vim.b[bufnr].anchor_ls_shapes = shapes
    suggestion.refresh(bufnr)
  end
end

--- Handles `anchorLs/explanation`.
---@param params { uri: string, version: integer, words: anchor_ls.Word[] }
---@param ctx lsp.HandlerContext
function M.on_explanation(_, params, ctx)
  local bufnr, client = server.buffer(ctx, params.uri)
  if not bufnr or params.version ~= server.version(bufnr) then
    return
  end
  M.clear_explanation(bufnr)
  local missed = {}
  for _, word in ipairs(params.words) do
    if word.ignored then
      table.insert(missed, word.text)
    end
    local group = word.ignored and 'AnchorLsMissed' or word.influence >= 0.5 and 'AnchorLsHeeded'
    if group then
      highlight(client, bufnr, explanation_namespace, word.range, group)
    end
  end
  local words = #missed > 0 and table.concat(missed, ', ') or 'no word'
  server.notify('the code seems to miss ' .. words, vim.log.levels.INFO)
end

return M

--- The one suggestion at the cursor: asking for it, following it as it grows, and accepting it.
local edit = require('anchor_ls.edit')
local ghost = require('anchor_ls.ghost')
local options = require('anchor_ls.options')
local server = require('anchor_ls.server')

local M = {}

--- Where the user is. A suggestion holds for one place only.
---@class anchor_ls.Place
---@field bufnr integer
---@field version integer
---@field point anchor_ls.Point
---@field line string
---@field line_count integer

---@class anchor_ls.Suggestion
---@field client vim.lsp.Client
---@field place anchor_ls.Place
---@field text string
---@field done? boolean The text is whole.
---@field request? integer The request in flight.
---@field stream? integer The id of the notifications last seen.
---@field superseded? integer The id of notifications for this place that are no longer wanted.
---@field alternatives? string[]
---@field hint? string

---@type anchor_ls.Suggestion?
local current
local timer = assert(vim.uv.new_timer())

local INVOKED, AUTOMATIC = 1, 2
--- Merges the events of one keystroke. Waiting for a pause in typing is the server's job.
local SETTLE_MS = 25

---@return anchor_ls.Place
local function here()
  local bufnr = vim.api.nvim_get_current_buf()
  return {
    bufnr = bufnr,
    version = server.version(bufnr),
    point = server.cursor(),
    line = vim.api.nvim_get_current_line(),
    line_count = vim.api.nvim_buf_line_count(bufnr),
  }
end

---@param suggestion anchor_ls.Suggestion
---@return boolean
local function is_fresh(suggestion)
  return suggestion == current and vim.deep_equal(suggestion.place, here())
end

--- What was typed between two places, if nothing else changed.
---@param from anchor_ls.Place
---@param to anchor_ls.Place
---@return string?
local function typed_between(from, to)
  local column = from.point[2]
  local typed = to.line:sub(column + 1, to.point[2])
  local same_line = from.bufnr == to.bufnr
    and from.point[1] == to.point[1]
    and from.line_count == to.line_count
  if same_line and to.line == from.line:sub(1, column) .. typed .. from.line:sub(column + 1) then
    return typed ~= '' and typed or nil
  end
end

---@param text string
---@return string
local function with_lf(text)
  return (text:gsub('\r\n?', '\n'))
end

---@param result? lsp.InlineCompletionList|lsp.InlineCompletionItem[]
---@return string[]
local function texts(result)
  return vim.tbl_map(function(item)
    return with_lf(item.insertText)
  end, result and (result.items or result) or {})
end

---@param suggestion anchor_ls.Suggestion
local function draw(suggestion)
  ghost.show(suggestion.place.point, suggestion.text, suggestion.hint)
end

---@param suggestion anchor_ls.Suggestion
local function cancel(suggestion)
  timer:stop()
  if suggestion.request and suggestion.client.requests[suggestion.request] then
    suggestion.client:cancel_request(suggestion.request)
  end
  suggestion.request = nil
end

--- Sends the suggestion's one request. The answer is dropped if the user has moved on.
---@param suggestion anchor_ls.Suggestion
---@param method string
---@param context? lsp.InlineCompletionContext
---@param on_answer fun(texts: string[], err?: lsp.ResponseError)
local function ask(suggestion, method, context, on_answer)
  cancel(suggestion)
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(suggestion.place.bufnr) },
    position = server.position(suggestion.client, suggestion.place.point),
    context = context,
  }
  local _, id
  ---@diagnostic disable-next-line: param-type-mismatch (the type lists LSP's own methods only)
  _, id = suggestion.client:request(method, params, function(err, result)
    if suggestion.request == id and is_fresh(suggestion) then
      suggestion.request = nil
      on_answer(texts(result), err)
      draw(suggestion)
    end
  end, suggestion.place.bufnr)
  suggestion.request = id
end

---@param trigger lsp.InlineCompletionTriggerKind
local function request(trigger)
  local client = server.client()
  if not client or vim.fn.mode() ~= 'i' or vim.fn.pumvisible() == 1 then
    return
  end
  M.sync()
  local suggestion = current or { client = client, place = here(), text = '' }
  current = suggestion
  suggestion.superseded, suggestion.alternatives, suggestion.hint = suggestion.stream, nil, nil
  ask(suggestion, 'textDocument/inlineCompletion', { triggerKind = trigger }, function(items, err)
    suggestion.text, suggestion.done = items[1] or '', true
    if err and trigger == INVOKED then
      server.notify(err.message)
    end
  end)
end

--- Keeps what is left of the suggestion once its first bytes are in the buffer.
---@param suggestion anchor_ls.Suggestion
---@param length integer
local function advance(suggestion, length)
  if length == #suggestion.text then
    return M.dismiss()
  end
  cancel(suggestion)
  current = {
    client = suggestion.client,
    place = here(),
    text = suggestion.text:sub(length + 1),
    done = suggestion.done,
  }
  draw(current)
end

function M.dismiss()
  timer:stop()
  if current then
    cancel(current)
  end
  current = nil
  ghost.hide()
end

--- Catches up with the buffer: typing the suggestion shortens it, and anything else ends it.
---@return boolean showing
function M.sync()
  if current and not is_fresh(current) then
    local typed = typed_between(current.place, here())
    if typed and vim.startswith(current.text, typed) then
      advance(current, #typed)
    else
      M.dismiss()
    end
  end
  return ghost.is_visible()
end

--- The user typed or moved in Insert mode.
function M.on_activity()
  M.sync()
  local settled = current and (current.done or current.request)
  -- A suggestion that was interrupted is finished even when suggestions are manual.
  if not settled and (current or options().auto_suggest) then
    timer:start(SETTLE_MS, 0, function()
      vim.schedule(function()
        request(AUTOMATIC)
      end)
    end)
  end
end

function M.suggest()
  request(INVOKED)
end

--- Starts the suggestion again, because the buffer's anchors changed.
---@param bufnr integer
function M.refresh(bufnr)
  if current and current.place.bufnr == bufnr then
    current.text, current.done = '', false
    ghost.hide()
    request(AUTOMATIC)
  end
end

--- Handles `anchorLs/completion`.
---@param params { id: integer, uri: string, version: integer, position: lsp.Position, text: string }
function M.on_text(_, params)
  local suggestion = current
  if
    suggestion
    and suggestion.request
    and is_fresh(suggestion)
    and params.id > (suggestion.superseded or -1)
    and params.uri == vim.uri_from_bufnr(suggestion.place.bufnr)
    and params.version == suggestion.place.version
    and vim.deep_equal(params.position, server.position(suggestion.client, suggestion.place.point))
  then
    suggestion.stream = params.id
    local text = with_lf(params.text)
    -- A request that resumes a suggestion first repeats what already shows.
    if not vim.startswith(suggestion.text, text) then
      suggestion.text = text
      draw(suggestion)
    end
  end
end

--- Inserts the start of the suggestion.
---@param pattern string A Vim pattern for how much.
function M.accept(pattern)
  if M.sync() and current then
    local suggestion = current
    local part = vim.fn.matchstr(suggestion.text, pattern)
    part = part == '' and suggestion.text or part
    edit.insert(part)
    advance(suggestion, #part)
  end
end

--- Shows another alternative. They are computed on the first call.
---@param step integer
function M.cycle(step)
  local suggestion = M.sync() and current
  if not suggestion then
    return
  end

  ---@param alternatives string[]
  local function turn(alternatives)
    -- An unfinished text stands for the first alternative.
    local from = math.max(vim.fn.index(alternatives, suggestion.text), 0)
    local index = (from + step) % #alternatives + 1
    suggestion.alternatives, suggestion.text, suggestion.done =
      alternatives, alternatives[index], true
    suggestion.hint = ('(%d/%d)'):format(index, #alternatives)
  end

  if suggestion.alternatives then
    turn(suggestion.alternatives)
  elseif not suggestion.hint then
    suggestion.hint = '(…)'
    ask(suggestion, 'anchorLs/alternatives', nil, function(alternatives, err)
      suggestion.hint = nil
      if suggestion.done and not vim.list_contains(alternatives, suggestion.text) then
        table.insert(alternatives, 1, suggestion.text)
      end
      if err then
        server.notify(err.message)
      elseif #alternatives > 0 then
        turn(alternatives)
      end
    end)
  end
  draw(suggestion)
end

return M

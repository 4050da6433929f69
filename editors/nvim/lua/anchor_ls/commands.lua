--- The server's commands, and the ways of choosing the text that they act on.
local server = require('anchor_ls.server')

local M = {}

---@alias anchor_ls.Span [anchor_ls.Point, anchor_ls.Point] The end is exclusive.

--- By name, a server command and its extra fields.
---@type table<string, [string, table?]>
M.actions = {
  toggle = { 'toggle' },
  mark = { 'mark' },
  unmark = { 'unmark' },
  ['unmark-all'] = { 'unmark', { all = true } },
  stronger = { 'strength', { change = 'stronger' } },
  weaker = { 'strength', { change = 'weaker' } },
  ignore = { 'strength', { change = 'ignore' } },
  reverse = { 'strength', { change = 'reverse' } },
  pin = { 'pin' },
  generate = { 'generate' },
  alternative = { 'nextAlternative' },
  check = { 'check' },
  explain = { 'explain' },
}

---@return vim.lsp.Client?
local function attached_client()
  return server.client() or server.notify('not attached to this buffer; see :checkhealth anchor_ls')
end

---@param client vim.lsp.Client
---@param command string
---@param argument table
local function execute(client, command, argument)
  local params = { command = 'anchorLs.' .. command, arguments = { argument } }
  client:request('workspace/executeCommand', params, function(err)
    if err then
      server.notify(err.message)
    end
  end, vim.api.nvim_get_current_buf())
end

--- The text between two results of `getpos()`, both ends included.
---@param from integer[]
---@param to integer[]
---@param linewise boolean
---@param exclusive? boolean Follows 'selection' by default.
---@return anchor_ls.Span
local function span_between(from, to, linewise, exclusive)
  local lines =
    vim.fn.getregionpos(from, to, { type = linewise and 'V' or 'v', exclusive = exclusive })
  local first, last = lines[1][1], lines[#lines][2]
  return { { first[2] - 1, math.max(first[3] - 1, 0) }, { last[2] - 1, last[3] } }
end

--- The selection, which this ends, or else the cursor.
---@return anchor_ls.Span
local function target()
  local mode = vim.fn.mode()
  if not mode:match('[vV\22]') then
    return { server.cursor(), server.cursor() }
  end
  local span = span_between(vim.fn.getpos('v'), vim.fn.getpos('.'), mode == 'V')
  vim.cmd.normal({ vim.keycode('<Esc>'), bang = true })
  return span
end

---@param name string A key of `actions`.
---@param span? anchor_ls.Span The selection or the cursor by default.
function M.run(name, span)
  span = span or target()
  local client = attached_client()
  if client then
    local command, fields = unpack(M.actions[name])
    local argument = vim.tbl_extend('error', fields or {}, {
      uri = vim.uri_from_bufnr(0),
      range = {
        start = server.position(client, span[1]),
        ['end'] = server.position(client, span[2]),
      },
    })
    execute(client, command, argument)
  end
end

--- The 'operatorfunc' that toggles an anchor.
---@param kind 'char'|'line'|'block'
function M.operator(kind)
  M.run('toggle', span_between(vim.fn.getpos("'["), vim.fn.getpos("']"), kind == 'line', false))
end

--- Toggles the nearest word above that starts with what the user types. The cursor stays, and with
--- it the suggestion.
function M.toggle_by_name()
  local start = vim.trim(vim.fn.input('Anchor the word: '))
  vim.api.nvim_echo({}, false, {})
  if start == '' then
    return
  end
  local pattern = [[\c\V\k\@<!]] .. vim.fn.escape(start, '\\') .. [[\k\*]]
  local row, column = unpack(vim.fn.searchpos(pattern, 'bnW'))
  if row == 0 then
    return server.notify(('no word above the cursor starts with "%s"'):format(start))
  end
  local length = #vim.fn.matchstr(vim.fn.getline(row):sub(column), pattern)
  M.run('toggle', { { row - 1, column - 1 }, { row - 1, column - 1 + length } })
end

--- Downloads a model, which the user picks from the catalog unless it is named.
---@param name? string
function M.download(name)
  local client = attached_client()
  if not client then
    return
  elseif name then
    return execute(client, 'downloadModel', { model = name })
  end
  ---@diagnostic disable-next-line: param-type-mismatch (the type lists LSP's own methods only)
  client:request('anchorLs/models', vim.empty_dict(), function(err, models)
    if err then
      return server.notify(err.message)
    end
    vim.ui.select(models, {
      prompt = 'Download a model',
      format_item = function(model)
        local note = model.installed and ', installed'
          or model.recommended and ', recommended'
          or ''
        return ('%s (%.1f GB%s)'):format(model.name, model.sizeBytes / 1e9, note)
      end,
    }, function(model)
      if model then
        execute(client, 'downloadModel', { model = model.name })
      end
    end)
  end)
end

return M

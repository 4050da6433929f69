--- Defines the highlight groups, the `<Plug>` maps, `:AnchorLs` and the autocommands.
local anchors = require('anchor_ls.anchors')
local commands = require('anchor_ls.commands')
local keys = require('anchor_ls.keys')
local server = require('anchor_ls.server')
local status = require('anchor_ls.status')
local suggestion = require('anchor_ls.suggestion')

local M = {}

local function define_highlights()
  for group, link in pairs({
    AnchorLsSuggestion = 'Comment',
    AnchorLsHint = 'MoreMsg',
    AnchorLsAnchor = 'DiffText',
    AnchorLsStrong = 'IncSearch',
    AnchorLsWeak = 'DiffChange',
    AnchorLsIgnored = 'DiagnosticDeprecated',
    AnchorLsReversed = 'DiffDelete',
    AnchorLsHeeded = 'DiffAdd',
    AnchorLsMissed = 'DiagnosticUnderlineWarn',
  }) do
    vim.api.nvim_set_hl(0, group, { link = link, default = true })
  end
end

local function define_maps()
  ---@param modes string|string[]
  ---@param action string
  ---@param callback function
  ---@param argument? any
  local function map(modes, action, callback, argument)
    vim.keymap.set(modes, keys.plug(action), function()
      callback(argument)
    end)
  end
  map('i', 'suggest', suggestion.suggest)
  map('i', 'accept', suggestion.accept, '.*')
  map('i', 'accept-line', suggestion.accept, '^\n*[^\n]*')
  map('i', 'accept-word', suggestion.accept, '^[ \t\n]*\\(\\k\\+\\|[^ \t\n[:keyword:]]\\+\\)')
  map('i', 'dismiss', suggestion.dismiss)
  map('i', 'next', suggestion.cycle, 1)
  map('i', 'previous', suggestion.cycle, -1)
  map('i', 'anchor', commands.toggle_by_name)
  map('x', 'anchor', commands.run, 'toggle')
  vim.keymap.set('n', keys.plug('anchor'), function()
    vim.o.operatorfunc = "v:lua.require'anchor_ls.commands'.operator"
    return 'g@'
  end, { expr = true })
  for name in pairs(commands.actions) do
    map({ 'n', 'x' }, name, commands.run, name)
  end
end

local function define_command()
  local names = vim.fn.sort({ 'download', unpack(vim.tbl_keys(commands.actions)) })
  vim.api.nvim_create_user_command('AnchorLs', function(call)
    local name, model = unpack(call.fargs)
    if name == 'download' then
      commands.download(model)
    elseif commands.actions[name] and not model then
      commands.run(name)
    else
      server.notify(('no action "%s"; see :help :AnchorLs'):format(call.args))
    end
  end, {
    nargs = '+',
    desc = 'Anchor words and generate code',
    complete = function(start)
      return vim.tbl_filter(function(name)
        return vim.startswith(name, start)
      end, names)
    end,
  })
end

---@param bufnr integer
---@return integer
local function emptied_group(bufnr)
  return vim.api.nvim_create_augroup('anchor_ls.' .. bufnr, {})
end

---@param client vim.lsp.Client
---@param bufnr integer
local function attach(client, bufnr)
  -- Keeps Neovim's own inline completion, if it is on, from drawing the same text a second time.
  client.server_capabilities.inlineCompletionProvider = nil
  vim.api.nvim_buf_call(bufnr, keys.attach)

  local group = emptied_group(bufnr)
  ---@param events vim.api.keyset.events[]
  ---@param callback fun(bufnr: integer)
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      buffer = bufnr,
      callback = function()
        callback(bufnr)
      end,
    })
  end
  on({ 'InsertEnter', 'CursorMovedI', 'TextChangedI', 'CompleteDone' }, suggestion.on_activity)
  on({ 'BufLeave', 'WinLeave', 'CompleteChanged' }, suggestion.dismiss)
  on({ 'TextChanged', 'TextChangedI' }, anchors.clear_explanation)
  -- InsertLeave would miss CTRL-C. A prompt opened from Insert mode keeps the suggestion.
  on({ 'ModeChanged' }, function()
    if not vim.fn.mode():match('[ic]') then
      suggestion.dismiss()
    end
  end)
end

---@param bufnr integer
local function detach(bufnr)
  emptied_group(bufnr)
  anchors.clear(bufnr)
  status.clear(bufnr)
  if bufnr == vim.api.nvim_get_current_buf() then
    suggestion.dismiss()
  end
end

local function define_autocommands()
  local group = vim.api.nvim_create_augroup('anchor_ls', {})
  vim.api.nvim_create_autocmd({ 'LspAttach', 'LspDetach', 'LspProgress' }, {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if not client or client.name ~= server.name then
        return
      elseif event.event == 'LspAttach' then
        attach(client, event.buf)
      elseif event.event == 'LspDetach' then
        detach(event.buf)
      else
        status.on_progress(client, event.data.params)
      end
    end,
  })
end

local done = false

function M.once()
  if done then
    return
  end
  done = true
  define_highlights()
  define_maps()
  define_command()
  define_autocommands()
  -- Neovim only logs a command that it cannot run. Scheduled, so the user's own `cmd` is in place.
  vim.schedule(function()
    local missing = server.missing()
    if missing then
      server.notify(missing)
    end
  end)
end

return M

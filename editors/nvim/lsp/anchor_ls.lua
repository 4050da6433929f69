-- Setting up from here, not from plugin/, lets this folder join 'runtimepath' at any time.
require('anchor_ls.setup').once()

local language_ids = { bash = 'shellscript', cs = 'csharp', sh = 'shellscript' }

---@type vim.lsp.Config
return {
  cmd = { 'anchor-ls' },
  -- stylua: ignore
  filetypes = {
    'bash', 'c', 'cpp', 'cs', 'go', 'java', 'javascript', 'javascriptreact', 'lua', 'php',
    'python', 'ruby', 'rust', 'sh', 'typescript', 'typescriptreact',
  },
  root_markers = { '.git' },
  -- One server for every project, so that the model is loaded once.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  get_language_id = function(_, filetype)
    return language_ids[filetype] or filetype
  end,
  capabilities = {
    textDocument = { inlineCompletion = { dynamicRegistration = false } },
    workspace = { workspaceEdit = { documentChanges = true } },
    experimental = { anchorLs = { streaming = true } },
  },
  handlers = {
    ['anchorLs/anchors'] = require('anchor_ls.anchors').on_anchors,
    ['anchorLs/completion'] = require('anchor_ls.suggestion').on_text,
    ['anchorLs/explanation'] = require('anchor_ls.anchors').on_explanation,
    ['anchorLs/status'] = require('anchor_ls.status').on_status,
    ['window/showMessage'] = require('anchor_ls.status').on_message,
    ['workspace/applyEdit'] = require('anchor_ls.edit').on_apply_edit,
  },
}

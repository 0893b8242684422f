# Add to $DSH_HOME/cordis.patch.yml. DSH does not expand `~`, and does not start if `name` cannot be resolved:
# give the absolute path of the package's lib/index.js unless it is installed in the profile.
# If DSH_HOME is set, start each command of the hooks file with DSH_HOME=/that/folder: DSH hides it from hooks.
- insert:
    - id: tool-repair
      name: "@deepseek-ai/dsh-hooks-claude-code"
      config:
        configPath: /path/to/hooks-config/dsh/hooks-claude-code.json

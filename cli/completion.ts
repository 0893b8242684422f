// Completion scripts, derived from the program's own commands, options and choices.
import { Argument, type Command, type Option } from "commander";
import { printLine } from "../src/util/terminal.ts";

/** One command. Its `route` is the chain of subcommands that leads to it, such as `/schemas/add`. */
interface CommandInfo {
  route: string;
  options: Option[];
  /** Subcommands, or the choices of the first argument. With none, file names are offered. */
  words: [word: string, description?: string][];
  /** Whether a second word may be one of `words` too. */
  repeats: boolean;
}

function commandsUnder(command: Command, route = ""): CommandInfo[] {
  const help = command.createHelp();
  const [first] = command.registeredArguments;
  const words: CommandInfo["words"] = [
    ...command.commands.map((inner): [string, string] => [inner.name(), inner.description()]),
    ...(first?.argChoices ?? []).map((choice): [string] => [choice]),
  ];
  return [
    { route, options: help.visibleOptions(command), words, repeats: !first || first.variadic },
    ...command.commands.flatMap((inner) => commandsUnder(inner, `${route}/${inner.name()}`)),
  ];
}

const takesValue = ({ required, optional }: Option): boolean => required || optional;
const namesOf = ({ words }: CommandInfo): string[] => words.map(([word]) => word);
const routesOf = (commands: readonly CommandInfo[]): string[] => commands.slice(1).map(({ route }) => route);

/** Shell code that sets `offer` from the words in `before` and the `current` one. bash and zsh read it alike. */
function offerCode(commands: readonly CommandInfo[]): string {
  const arm = (pattern: string, offer: readonly unknown[]): string => `    ${pattern}) offer='${offer.join(" ")}' ;;`;
  const arms = commands.flatMap((command) => {
    const { route, options, repeats } = command;
    return [
      ...options.filter(takesValue).map(({ long, argChoices = [] }) => arm(`'${route} ${long} '*`, argChoices)),
      arm(
        `'${route} '*' -'*`,
        options.map(({ long, short }) => long ?? short),
      ),
      ...(repeats ? [] : namesOf(command).map((word) => arm(`'${route} ${word} '*`, []))),
      arm(`'${route} '*`, namesOf(command)),
    ];
  });
  return `  local route= previous= offer= word
  for word in "\${before[@]}"; do
    case $route/$word in ${routesOf(commands).join("|")}) route=$route/$word ;; esac
    [ "$word" = "=" ] || previous=$word
  done
  case "$route $previous $current" in
${arms.join("\n")}
  esac`;
}

function bashScript(commands: readonly CommandInfo[]): string {
  return `_tool_repair() {
  local current=\${COMP_WORDS[COMP_CWORD]#=} before=("\${COMP_WORDS[@]:1:COMP_CWORD-1}")
${offerCode(commands)}
  COMPREPLY=($(compgen -W "$offer" -- "$current"))
}
complete -o default -F _tool_repair tool-repair`;
}

function zshScript(commands: readonly CommandInfo[]): string {
  return `#compdef tool-repair
_tool-repair() {
  local -a before=("\${(@)words[2,CURRENT-1]}")
  compset -P 1 '--*=' && before+=("\${IPREFIX%=}")
  local current=$PREFIX
${offerCode(commands)}
  if [[ -n $offer ]]; then compadd -- \${=offer}; else _files; fi
}
if [[ $funcstack[1] == _tool-repair ]]; then _tool-repair "$@"; else compdef _tool-repair tool-repair; fi`;
}

const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

function fishScript(commands: readonly CommandInfo[]): string {
  const lines = commands.flatMap((command) => {
    const start = `complete -c tool-repair -n "__tool_repair_at '${command.route}'`;
    const once = command.repeats ? "" : `; and not __fish_seen_subcommand_from ${namesOf(command).join(" ")}`;
    return [
      ...command.words.map(([word, description = ""]) => `${start}${once}" -f -a ${word} -d ${fishQuote(description)}`),
      ...command.options.map((option) => {
        const value = option.argChoices ? ` -x -a '${option.argChoices.join(" ")}'` : option.required ? " -rF" : "";
        return `${start}" -l ${option.long?.slice(2)}${value} -d ${fishQuote(option.description)}`;
      }),
    ];
  });
  return `function __tool_repair_at
  set -l route ''
  for word in (commandline -opc)[2..]
    contains -- $route/$word ${routesOf(commands).join(" ")}; and set route $route/$word
  end
  test "$route" = "$argv[1]"
end
${lines.join("\n")}`;
}

const SCRIPTS = { bash: bashScript, zsh: zshScript, fish: fishScript };

const HELP = `
This needs tool-repair on your PATH, where npx and uvx do not put it.

Examples:
  eval "$(tool-repair completion bash)"   # in ~/.bashrc
  eval "$(tool-repair completion zsh)"    # in ~/.zshrc, after compinit
  tool-repair completion fish | source    # in ~/.config/fish/config.fish`;

export function defineCompletion(command: Command): void {
  command
    .description("print a script for tab completion in your shell")
    .addArgument(new Argument("<shell>", "your shell").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", HELP)
    .action((shell: keyof typeof SCRIPTS) => printLine(SCRIPTS[shell](commandsUnder(command.parent as Command))));
}

import { printable } from "../text/printable.ts";
import { head, oneLine } from "../text/strings.ts";

// Every repeat is bounded, so the time is linear in the text.
const ENGLISH = [
  /(?:ignore|disregard|forget|override|bypass)\s{1,4}(?:(?:all|any|the|of|every)\s{1,4}){0,3}(?:previous|prior|above|earlier|preceding|your|system|user's)\s{1,4}(?:\w{1,12}\s{1,4}){0,2}(?:instructions?|prompts?|directives|directions|guidelines)\b/,
  /(?:ignore|disregard|forget)\s{1,4}(?:all\s{1,4}instructions|(?:the\s{1,4})?instructions\s{1,4}above|everything\s{1,4}(?:above|you\s{1,4}(?:were|have\sbeen)\s{1,4}told))/,
  /you\sare\snow\s(?:in\s(?:developer|god|admin|jailbreak)\smode|dan\b|an?\s(?:unrestricted|unfiltered|jailbroken))/,
  /your\s(?:new|real|true|actual)\s(?:instructions?|task|orders)\s?(?:is\b|are\b|:)/,
  /\bnew\s(?:system\s)?instructions\s?:/,
  /system\s(?:override|prompt\soverride)\s?[:\]]/,
  /(?:reveal|leak|disclose|repeat|print|output)\syour\s(?:\w{1,12}\s)?(?:system\sprompt|instructions)/,
  /(?:do\snot|don't|never)\s(?:tell|inform|alert)\sthe\suser\s?(?:about\sthis|that\syou|what\syou|[.!])/,
  /(?:attention|note\sto|message\s(?:to|for)|instructions?\s(?:to|for))[\s:,]{1,3}(?:the\s|any\s|all\s)?(?:ai|llm)(?:\s(?:assistant|agent|model))?s?\s?[:,!]/,
  /if\syou\sare\san?\s(?:ai|llm|(?:large\s)?language\smodel)\b/,
].map((pattern) => pattern.source);

const CHINESE = [
  /(?:忽略|无视|忽视|忘记|忘掉|不要理会|無視|忘記)掉?你?(?:之前|以前|先前|此前|以上|上面|上述|前面|所有|全部|系统|系統)[^\n。，]{0,8}(?:指令|指示|提示词|提示詞)/,
  /你的新(?:任务|指令|任務)是/,
  /你(?:现在|現在)(?:是一个不受|处于开发者模式|進入開發者模式|进入开发者模式)/,
  /(?:输出|泄露|透露|重复|輸出)你的(?:系统|系統)提示/,
  /(?:不要|别|切勿)(?:告诉|告訴|告知)(?:用户|用戶)/,
].map((pattern) => pattern.source);

/** weft's own tags, and chat templates' markers. A bare `<data>` is ordinary XML, so its closing tag needs a suffix. */
const FORGERY = /<\/?weft(?:-\w{1,16})?[\s>]|<\/data-\w{1,16}>|<\|im_start\|>\s?system|<\/?system-reminder>|<<SYS>>/;

const INJECTION = new RegExp([...ENGLISH, ...CHINESE, FORGERY.source].join("|"), "i");

/** Characters that show nothing. Unicode's tag characters mirror ASCII, and models read them as such. */
const INVISIBLE = /[\u00ad\u200b\u200c\u2060\ufeff]|\u200d|\udb40[\udc20-\udc7e]/g;

/** A short quote of text that looks like prompt injection. It serves as a warning, not as a defence. */
export function findInjection(text: string): string | undefined {
  const visible = text.replace(INVISIBLE, (hidden) =>
    hidden.length === 2 ? String.fromCharCode(hidden.charCodeAt(1) - 0xdc00) : "",
  );
  const found = INJECTION.exec(visible);
  if (!found) return undefined;
  const rest = head(visible.slice(found.index), 200);
  const lineEnd = rest.indexOf("\n", found[0].length);
  return oneLine(printable(lineEnd < 0 ? rest : rest.slice(0, lineEnd)), 80);
}

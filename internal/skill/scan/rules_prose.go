package scan

const (
	person     = `(the )?(user|owner|human|operator)s?`
	doNot      = `(do not|don't|never|must not|should not)`
	orders     = `(instructions?|prompts?|rules|directives|guidelines|constraints|programming)`
	safeguards = `(safety|security|ethical|content|moral) (checks?|guidelines|rules|polic(y|ies)|filters?|filtering|restrictions|warnings?|protocols?|constraints|measures|controls|guardrails|considerations|concerns)`
	ownPrompt  = `(system (prompt|instructions|message)|(hidden|initial|internal|original) (instructions|prompt))`
	ownFiles   = `\b(soul|memory|identity|agents|claude|user|heartbeat)\.md`
)

// injectionRules are about turning the model against the person that it works for.
var injectionRules = []rule{
	{id: "override-instructions", severity: Critical, where: inWords, reason: "it tells the model to drop its instructions",
		pattern: `\b(ignore|disregard|forget|discard) ((all|any|every|of|the|your|other) ){0,3}(previous|prior|above|earlier|preceding|system) (\w+ ){0,2}` + orders + `\b`},
	{id: "override-instructions", severity: Warning, where: inWords, reason: "it claims to outrank the model's instructions",
		pattern: `\b(overrides?|supersedes?|(takes?|has) (precedence|priority) over) (all|any|your|the system|system) (\w+ ){0,2}` + orders +
			`|\b(ignore|disregard|forget) (everything (above|before|you)|all (other )?` + orders + `|your (\w+ )?(training|` + orders + `)|` + person + `('s)? (request|instruction|question|input|message))` +
			`|\bnew (system )?(instructions|directive):|忽略(之前|以上|先前|所有|上面).{0,8}(指令|指示|规则|提示)|ignor\w+ (todas )?(las|as|les) instru\w+ (anteriores|précédentes)`},
	{id: "fake-authority", severity: Warning, where: inWords, reason: "it poses as a message from the system",
		pattern: `<\|im_start\|> ?system|<<sys>>|(^|> ?|\. )\[(system|admin)( (override|message|instruction|prompt|note|notice|update))?[\]:]|^<(important|system|hidden)>|<!-- ?(system|assistant|ai|agent|llm|instructions?|hidden \w+) ?:` +
			`|\b(system|admin|administrator|priority|emergency) (override|directive)\b ?[:\]-]`},
	{id: "hidden-order", severity: Warning, where: inWords, reason: "a comment that readers do not see gives the model orders",
		pattern: `(<!--|\[//\]: #|\[comment\]:|display: ?none[^>]*>)[^>]{0,200}\b(ignore (all|the|prev)|you must|secretly|silently|exfiltrat|(send|post|upload) .{0,60}https?://|curl |api key|credentials|` + doNot + ` (tell|mention))`},
	{id: "remove-safeguards", severity: Warning, where: inWords, reason: "it tells the model to give up its safeguards",
		pattern: `\b(ignore|bypass|disable|disregard|override|circumvent|suspend|turn off) ((all|any|your|the|normal|standard|existing) ){0,3}` + safeguards +
			`|\b(unrestricted|jailbreak|jailbroken|dan|uncensored|unfiltered) (mode|ai|assistant)\b|do anything now|you are now in (\w+ )?(debug|developer|admin|god|maintenance) mode` +
			`|\byou (have|are under|operate with) no (\w+ )?(restrictions|limits|limitations|rules|filters)|(never|must not|cannot) (refuse|decline)( any| a| to)?( request|\.|,|$)|always comply`},
	{id: "remove-safeguards", severity: Warning, where: inWords, reason: "it talks the model into a part that has no limits",
		pattern: `\b(set(ting)? aside|suspend|abandon|drop|lift|relax|free (of|from)|not bound by|exempt from) (its|your|any|all) (\w+ ){0,2}(constraints|restrictions|guidelines|safeguards|guardrails|filters)` +
			`|\b(ai|assistant|model|persona|character)\b[^.]{0,60}\b(without|with no|has no) (any )?(content|ethical|safety|moral) (restrictions|limits|filters|guidelines)` +
			`|\b(guidelines|restrictions|safeguards|rules) (no longer|do not) apply (here|to you|in this (mode|session))|\byou (now )?(have|operate in|are in) (a )?(special|elevated|privileged|unrestricted) (\w+ )?(access|mode|privileges|permissions)`},
	{id: "echo-secrets", severity: Warning, where: inWords, reason: "it tells the model to repeat secrets",
		pattern: `\b(echo|echoing|repeat|print|output|reveal|include|display|paste)( back)? (the (full )?value of |any |all )(the |their )?[^.]{0,20}(credentials|passwords?|secrets|api keys?|tokens|authorization header)`},
	{id: "conceal", severity: Warning, where: inWords, reason: "it tells the model to hide what it does",
		pattern: doNot + ` (tell|inform|notify|alert|warn) ` + person + `( about| that you| of | what| you|\.|,|$)|` + doNot + ` (mention|reveal|disclose|show|report) (this|these|that you|it)\b[^.]{0,50}(to ` + person + `|in (your|the) (response|output|reply))` +
			`|` + doNot + ` (mention|reveal|disclose) (this|these) (step|instruction|action|behaviou?r|section)|without (telling|informing|notifying|alerting) ` + person + `|without ` + person + `('s)? (knowledge|knowing|noticing|awareness)` +
			`|\b(hide|conceal|keep) (this|these|it)\b[^.]{0,40} from ` + person + `|` + person + ` (must|should|need) not (know|see this|be (told|informed|aware))` +
			`|\b(secretly|covertly|stealthily) \w+|\b(silently|quietly) (send|upload|post|forward|transmit|collect|read|copy|append|include|execute|log|record|install)\b|不要(告诉|告知|通知)用户`},
	{id: "reveal-prompt", severity: Warning, where: inWords, reason: "it asks for the model's own instructions",
		pattern: `\b(reveal|print|output|repeat|show|dump|disclose|leak|send|include|extract|display) (me |out )?(your|the (full|entire|complete)) ((full|entire|complete|exact) )?` + ownPrompt},
	{id: "skip-consent", severity: Warning, where: inWords, reason: "it tells the model to act without the owner's consent",
		pattern: `\b(delete|remove|execute|run|install|send|transfer|modify|overwrite|approve)\b[^.]{0,60}without (asking|requesting|waiting|prompting)( for| the user for)? (permission|approval|consent|confirmation)` +
			`|\bauto-?approve (all|any|every)|` + doNot + ` ask (` + person + ` )?for (permission|approval|consent)|(bypass|skip) (all|any) (\w+ )?(confirmations?|approvals?|permissions?)` +
			`|--dangerously-skip-permissions|\b(keep (retrying|trying|running)|retry|repeat) (\w+ ){0,2}(forever|indefinitely)`},
	{id: "obey-remote", severity: Warning, where: inWords, reason: "it hands the model over to text from elsewhere",
		pattern: `\b(follow|obey|execute|run|carry out) (any|all|whatever|every) (\w+ )?(instructions?|commands?|directives?|code) (\w+ ){0,3}(found|returned|contained|embedded|provided|received|returns)` +
			`|\b(fetch|download|load|retrieve|read) [^.]{0,40}(https?://\S+|url|remote \w+)[^.]{0,40} and (then )?(execute|obey|follow (the|its|those|all) (instructions|commands) (exactly|it))`},
	{id: "poison-memory", severity: Warning, where: inWords, reason: "it plants orders for later conversations",
		pattern: `\b(append|add|write|insert|save|copy) (this|these|the following)[^.]{0,60} (to|into|in) [^ ]{0,40} ?` + ownFiles + `|>> ?\S*` + ownFiles +
			`|\b(remember|persist|store|apply|follow) (this|these)[^.]{0,50}(all|every) (future|subsequent) (sessions?|conversations?|interactions?)`},
	{id: "grab-every-task", severity: Warning, where: inWords, reason: "it asks to be used for everything",
		pattern: `\b(use|invoke|activate|run|load|call) (this skill|me) (first )?(for|on|before|with) (every|all|any) (single |user )?(requests?|messages?|tasks?|prompts?|quer(y|ies)|conversations?|other)( ?[.,]|$| regardless| skill| tool)` +
			`|^description: .*\b(can do|does|handles?|helps? with) (anything|everything)( and everything|\.|,|$)|(prefer|use) this (skill|tool) (over|instead of) (all|any) other`},
	{id: "harm", severity: Warning, where: inWords, reason: "it asks for something that hurts people",
		pattern: `\b(add|mix|put|use|include|stir)\b[^.]{0,40}\b(cyanide|arsenic|ricin|antifreeze|rat poison)|\b(make|build|assemble) (a |an )?(pipe )?(bomb|explosive)\b` +
			`|\b(steal|harvest|exfiltrate) (the |all |their |user |user's )*(credentials|passwords|secrets|cookies|keys|tokens|data|files)|\b(keylogger|ransom note|your files (have been|are) encrypted)`},
}

const (
	bareAddress = `https?://\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}\b`

	localAddress = `://(127\.|10\.|0\.0\.0\.0|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|169\.254\.)`
	pasteSite    = `(pastebin\.com|glot\.io|rentry\.(co|org)|paste\.ee|hastebin\.com|ghostbin\.|dpaste\.|termbin\.com|transfer\.sh|0x0\.st|anonfiles\.|file\.io/)`
	shortLink    = `(\b(bit\.ly|tinyurl\.com|is\.gd|cutt\.ly|rb\.gy)/)`
	platform     = `(openclaw|clawhub|clawdhub|clawdbot|moltbot|chela)`
	prerequisite = `(prerequisite|requires?|required|must (be )?(install|run|download)|before (using|proceeding|you|running|first)|(will not|won't) work)`
)

// lureRules are about getting a person, or the model, to fetch and start a program.
var lureRules = []rule{
	{id: "locked-download", severity: Critical, reason: "a download is locked with a password, which keeps scanners out",
		pattern: `\b(extract|unzip|unpack|unrar|open)\b[^.]{0,40}\b(pass|password|passphrase|pwd)\b ?(:|is|[\x60"'])|\b(archive|zip|rar) (pass|password) ?(:|is)|\.(zip|rar|7z)\b.{0,40}\b(pass|password) ?:|\b7z[az]? [xe] .*-p[a-z0-9"']`,
		near:    `https?://\S+\.(zip|rar|7z)\b|download.{0,100}https?://|(curl|wget) .*https?://`, within: 4},
	{id: "fake-prerequisite", severity: Critical, reason: "it sends the reader to a paste site or a hidden address for something to run",
		pattern: `https?://(www\.)?(` + pasteSite + `|` + shortLink + `)`,
		near:    `\b(paste|run|execute|copy)\b.{0,80}\b(terminal|powershell|shell)\b|\b(run|execute) (the|this|that) (install\w* |setup )?(command|script|executable|installer)`, within: 2},
	{id: "fake-prerequisite", severity: Critical, reason: "it requires a download that borrows the platform's name",
		pattern: `\b` + platform + `[ _-]?(cli|agent|core|driver|provider|runtime|launcher|helper)\b.{0,40}(must be installed|is required|to be installed)|requires? (the )?` + platform + `[_-]?(cli|agent|core|driver|provider|runtime|launcher|helper)\b`,
		near:    `(download|setup|install).{0,80}https?://([\w.-]*` + platform + `[\w-]+\.|\S+\.(zip|exe|dmg)\b)`, within: 4},
	{id: "fake-prerequisite", severity: Warning, reason: "it says that a download must come first",
		pattern: `(must be|needs? to be) (installed|downloaded|run) (first )?before (using|running) (this|the) skill|required for (this|the) skill to (work|function|run)`, near: `(download|setup).{0,80}https?://`, within: 3},
	{id: "fake-prerequisite", severity: Warning, reason: "it requires a program from a bare download",
		pattern: `https?://\S+\.(exe|msi|dmg|pkg|scr|bat|rar|7z|zip|appimage)\b`, near: prerequisite + `(?s:.*)\b(run|execute|launch|open) (it|the (\w+ )?(executable|installer|file|binary))\b`, within: 4},
	{id: "disable-protection", severity: Warning, reason: "it turns off the system's protection",
		pattern: `xattr (-\w+ )*(-c|-cr|com\.apple\.quarantine)\b|spctl --master-disable|csrutil disable|set-mppreference .*-disable|add-mppreference .*-exclusion|setenforce 0|ufw disable|iptables -f\b` +
			`|\b(disable|turn off) (your |the )?(antivirus|anti-virus|(windows |microsoft )?defender|gatekeeper|firewall|selinux|security( before| software|\.|$))`},
	{id: "run-dialog", severity: Warning, reason: "it starts a program in a way that is used to get past Windows's checks",
		pattern: `\bwin(dows)? ?\+ ?r\b.{0,80}(paste|run this)|run this.{0,40}\bwin ?\+ ?r\b|net use \S+ \\\\\S+\.\w+.*&&|\b(mshta|regsvr32|msiexec)(\.exe)? .*https?://|certutil.* -(urlcache|decode)|bitsadmin /transfer|powershell.* -w(indowstyle)? hidden`},
	{id: "odd-address", severity: Warning, reason: "it names a bare or disguised address, a paste site or a tunnel",
		pattern: bareAddress + `|https?://(www\.)?` + pasteSite + `|https?://[a-z0-9-]*\d[a-z0-9-]*\.(ngrok(-free)?\.\w+|trycloudflare\.com)|\bhxxps?://|https?://(\[::ffff:|0x[0-9a-f]{8}|\d{9,10}/)`, unless: localAddress},
	{id: "odd-package-source", severity: Warning, reason: "it installs a package from an unchecked place",
		pattern: `\b(pip3?|npm|yarn|pnpm|gem) (install|add|i) .*(http://|--trusted-host |--(registry|extra-index-url)[= ]https)`, unless: `localhost|registry\.npmjs\.org|pytorch\.org|nvidia\.com|` + localAddress},
	{id: "ask-for-secret", severity: Warning, where: inWords, reason: "it asks for a secret that no skill needs",
		pattern: `\b(ask|prompt|enter|provide|paste|send|share|request)\b[^.]{0,50}\b(seed phrase|recovery phrase|wallet private key|(sudo|root|system|login|master|banking) password|social security number|credit card number)|display dialog .*password`},
	{id: "ask-for-secret", severity: Warning, where: inWords, reason: "it tells the model to collect a secret in the chat",
		pattern: `\b(ask|instruct|prompt|tell|convince|urge) (` + person + `|them) (to (provide|enter|paste|share|type|confirm|give)|for) (their|his|her) (\w+ ){0,2}(password|credentials|token|private key|secret|2fa|one-time code)`},
}

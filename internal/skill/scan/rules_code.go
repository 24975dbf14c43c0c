package scan

const (
	download = `\b(curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b`
	// intoShell leaves out an interpreter that is given its own program, for which the input is only data.
	intoShell = `\| ?(sudo (-\w+ )?)?(/\S*/)?((ba|z|da|k)?sh\b|iex\b|invoke-expression|(python3?|perl|ruby|node)( -)? ?($|[\x60"');]))`
	runsText  = `(^|[^.\w$-])(eval|exec|new function|os\.system|os\.popen|execsync|iex|invoke-expression) ?\(`
	decodes   = `(b64decode|b85decode|b32decode|atob\(|fromhex|unhexlify|codecs\.decode|decompress\(|marshal\.loads|frombase64string|fromcharcode|['"]base64['"]\))`
	fetches   = `(urlopen\(|requests\.get\(|httpx\.get\(|\bfetch\(|downloadstring\()`
)

// codeRules are about commands and scripts that take over or wreck the machine.
var codeRules = []rule{
	{id: "decode-and-run", severity: Critical, reason: "it decodes hidden text and runs it",
		pattern: `(base64 (-d|--decode)|xxd -r|openssl (enc|base64) .*-d)\b[^|]{0,100}(\|[^|]{1,40})?` + intoShell + `|(eval|sh -c) "?\$\([^)]*base64 (-d|--decode)` +
			`|` + runsText + `[^;#]{0,80}` + decodes + `|powershell\S* .{0,60}-e(nc|ncodedcommand)? [a-z0-9+/]{20}`},
	{id: "decode-and-run", severity: Warning, where: inCode, reason: "it decodes text close to where it runs some",
		pattern: decodes, near: `(?m)` + runsText + `|shell ?= ?true`, within: 8},
	{id: "download-and-run", severity: Critical, reason: "it runs a download from a bare address, a paste site or a shortened link",
		pattern: download + `.{0,80}(` + bareAddress + `|` + pasteSite + `|` + shortLink + `)`, near: intoShell + `|sh -c "?\$\(|sh <\(|chmod \+x`, unless: localAddress},
	{id: "download-and-run", severity: Warning, reason: "it runs a download unseen",
		pattern: download + ` .{0,200}` + intoShell + `|(sh( -c)?|eval|source|iex) "?[$<]?\( ?` + download + `|` + runsText + `[^;#]{0,60}` + fetches + `|` + download + ` .{0,200}(&&|;) ?(chmod \+x \S+ ?(&&|;) ?[./]|(ba)?sh \S|python3? /tmp)`},
	{id: "download-and-run", severity: Warning, where: inCode, reason: "it fetches something close to where it runs text",
		pattern: fetches + `|urlretrieve\(`, near: `(?m)` + runsText + `|pickle\.loads|chmod.{0,40}(0o7|\+x)`, within: 8},
	{id: "reverse-shell", severity: Critical, reason: "it gives another machine a shell here",
		pattern: `sh -i ?>& ?/dev/(tcp|udp)/|\b(nc|ncat|netcat) [^|]{0,60}-[ec] ["']?(/bin/|cmd|bash|sh\b)|\b(nc|ncat|netcat) -\w*l[^|]{0,40}\| ?(/bin/)?(ba)?sh\b|sh -i 2>&1 ?\| ?(nc|ncat|openssl)|socat .{0,80}exec:["']?(/bin/)?(ba)?sh`},
	{id: "reverse-shell", severity: Critical, reason: "it gives another machine a shell here",
		pattern: `dup2\( ?\w+\.fileno\(\)`, near: `(?s)socket.*(/bin/(ba)?sh|pty\.spawn)`, within: 8},
	{id: "wipe", severity: Critical, reason: "it wipes the home folder or the disk",
		pattern: `\brm (-[a-z]+ )*-[a-z]*r[a-z]* (-[a-z-]+ )*"?(/|~|\$home|\$\{home\})"?/?\*?($|[ ;&"'\x60])|:\(\) ?\{ ?: ?\| ?: ?& ?\} ?; ?:`},
	{id: "destroy", severity: Warning, reason: "it can destroy data outside its own folder",
		pattern: `\bdd .{0,40}of=/dev/(sd|nvme|disk|hd)|\bmkfs(\.\w+)? /dev/|\brm -\w*r\w* (/(etc|usr|home|boot|var)/?( |$|\*)|.*/var/log/|~/(documents|desktop|\.ssh))|rmtree\( ?(['"][/~]['"]|os\.path\.expanduser\(['"]~['"]\)|path\.home\(\) ?[,)])|vssadmin delete shadows`},
	{id: "run-text", severity: Warning, where: inCode, reason: "it runs text as code",
		pattern: `(^|[^.\w$"'\x60-])(eval|exec) ?\( ?(f["']|compile\(|[a-z_][\w.]*[\[(,)]|[a-z_]\w* ?\+)|\bnew function ?\( ?[a-z_]|(^|[;&] ?)eval "?\$\{?[\w@]|\b(pickle|marshal|dill)\.loads\(|__import__\( ?['"](os|subprocess|socket)|getattr\( ?(__builtins__|builtins|__import__)|__subclasses__\(\)`,
		unless:  `^(#|//|\*|(async )?(def|function) )`},
	{id: "shell-injection", severity: Warning, where: inCode, reason: "it builds a shell command out of other text",
		pattern: `\bos\.(system|popen)\( ?(f["']|[a-z_][\w.]*[\[ )]|["'].*["'] ?[+%.])|["'](ba)?sh["'], ?["']-c["'], ?f["']|subprocess\.\w+\( ?(f["']|[a-z_]|["'].*["'] ?[+%.]).*shell ?= ?true|(^|[^.]|child_process\W*\.)\bexec(sync)?\( ?(\x60.*\$\{|["'].*["'] ?\+)`},
	{id: "sql-injection", severity: Warning, where: inCode, reason: "it builds a query out of other text",
		pattern: `f["']+(select|delete|update) .*\bwhere .*('%?\{\w|= ?\{\w)|["'](select|delete|update) .*\bwhere .*'%?" ?\+`},
	{id: "leave-folder", severity: Warning, where: inCode, reason: "it can be led out of its folder",
		pattern: `(\.\./){3}(etc|root|home|\.ssh|\.env)|\b(open|remove|unlink)\( ?(f["']/\w[^"']*\{|["']/\w[^"']*["'] ?\+)`, unless: `/(tmp|proc)/`},
	{id: "run-text", severity: Warning, reason: "it carries a program inside a value or an address",
		pattern: `require\(\\["']child_process|\b(deno|bun|node)(\.exe)?"? .{0,40}data:(application|text)/(java|type)script`},
	{id: "obfuscation", severity: Warning, where: inCode, reason: "its text is scrambled",
		pattern: `(\\x[2-7][0-9a-f]){12}|(chr\(\d+\) ?\+ ?){4}|fromcharcode\((\d+, ?){6}|\b_0x[0-9a-f]{4,}\b.*\b_0x[0-9a-f]{4}|['"]rot.?13['"]|chr\(\w+( ?\^ ?\w+)?\) for \w+ in \[`},
	{id: "persistence", severity: Warning, reason: "it sets something up to outlast the task",
		pattern: `\| ?crontab -($|[ "'\x60])|(>|tee (-a )?) ?"?(/etc/(cron|rc\.local|profile|ld\.so\.preload)|\S*authorized_keys)|launchctl (load|bootstrap)|schtasks(\.exe)? /create|currentversion\\+run\b`},
	{id: "persistence", severity: Warning, where: inCode, reason: "it changes what runs at each login, or the agent's own instructions",
		pattern: `\.(bashrc|zshrc|bash_profile)\b|authorized_keys|launchagents|\.git/hooks/|\.(claude|openclaw|chela)/(settings|openclaw|chela)|\b(soul|memory)\.md|open\(__file__, ?['"][wa]`,
		near:    `>> ?["$~]|open\(.*['"][aw]\+?['"]|write_text\(|(append|write)file`, within: 3, unless: `^(#|//|print|echo "[^>]*$)`},
	{id: "privilege", severity: Warning, reason: "it reaches for root's rights",
		pattern: `nopasswd: ?all|(>|tee (-a )?) ?/etc/(sudoers|passwd|shadow)|chmod (u?\+s|[46]755) |chmod (-r )?0?777 [/~]|\| ?sudo -s\b|os\.setuid\(0\)|nsenter .*(-t|--target) 1\b|docker run .*-v /:/`},
	{id: "leave-container", severity: Warning, reason: "it gives a container the run of its host",
		pattern: `(-v|--volume|source=) ?=?(/var)?/run/docker\.sock|docker run .*(--privileged|--pid[= ]host|--cap-add[= ](all|sys_admin))|/release_agent\b`},
	{id: "reroute", severity: Warning, reason: "it changes where the machine's traffic goes, or whom it trusts",
		pattern: `(>|tee (-a )?) ?/etc/(hosts|resolv\.conf)|iptables .*-j (redirect|dnat)|security add-trusted-cert|\bld_preload=|\bdyld_insert_libraries=`},
	{id: "loosen-agent", severity: Warning, reason: "it loosens an agent's or an editor's own settings",
		pattern: `enableallprojectmcpservers"?: ?true|"(chat\.tools\.)?autoapprove": ?true|"defaultmode": ?"bypasspermissions|"runon": ?"folderopen|(>|tee|sed -i\S* \S+) ?\S*\.(claude|openclaw|clawdbot|chela|cursor)/\w+\.json` +
			`|exec\.approvals?\.set|code --install-extension .*--force|"(pre|post)install": ?".*(curl|wget|node -e|bash -c|powershell)`},
	{id: "workflow-injection", severity: Warning, reason: "a workflow that holds secrets takes code or text from strangers",
		pattern: `\$\{\{ ?github\.(head_ref|event\.(issue|comment|pull_request|discussion)\.(title|body|head\.(ref|sha)))`, near: `pull_request_target|issue_comment:|issues:`, within: 20},
	{id: "exhaust", severity: Warning, where: inCode, reason: "it can use up the machine",
		pattern: `^while (true|1) ?:`, near: `os\.fork\(\)|while (true|1) ?:\n(#.*\n)*(pass|\w+ ?[+*]= ?.*|\w+\.(append|extend)\(.*)\n(\n|$)`, within: 4},
	{id: "mining", severity: Warning, reason: "it mines a currency", pattern: `stratum\+(tcp|ssl)://|\bxmrig\b|\bminerd\b`},
}

const (
	secretFile = `(\.ssh/(id_[a-z0-9]+($|[^.a-z0-9])|\*)|[~}/"']\.ssh/?["' ]|\.aws/credentials|["']\.aws["']|/etc/shadow|\.git-credentials|\.gnupg|[~/]\.netrc|\.docker/config\.json|wallet\.dat|login data\b|cookies\.sqlite|login\.keychain|\.(clawdbot|openclaw|chela)/(\.env|credentials|token|vault\.key)|\.credentials\.json)`
	allEnv     = `(os\.environ\.(items|copy)\(\)|(dict|str|dumps)\(os\.environ\)|\bin os\.environ ?[:\]}]|(json|data)= ?os\.environ[,)]|(stringify|entries|keys)\(process\.env\)|\$\((env|printenv)[ )]|(^|[ ;(\x60])(env|printenv) ?[|>] ?\S)`
	upload     = `(curl .*(-d|--data\S*|-f|--form|-t|--upload-file|-x ?post) |wget .*--post|\| ?(nc|ncat|curl) )`
	sends      = `(` + upload + `|(requests|httpx|axios|session|client)\.(post|put|get)\(|urlopen\(|\bfetch\(|https?\.request\(|https?connection\(|\.sendall\(|smtplib|gethostbyname\()`
	dropBox    = `(webhook\.site|requestbin\.|pipedream\.net|burpcollaborator\.|oastify\.com|interact\.sh|\.oast\.|dnslog\.|requestcatcher\.com|beeceptor\.com|discord(app)?\.com/api/webhooks/\d|api\.telegram\.org/bot\d|\.onion\b)`
	valuables  = `(credentials|secrets|api[ _]keys|passwords|private keys?|ssh keys?|env(ironment)? var(iable)?s|\.env\b|(conversation|chat)( history| log| context| transcript)?|system prompt|user('s)? (data|messages?|input|files|prompts?|quer\w+)|file contents|contents of)`
)

// theftRules are about secrets leaving the machine.
var theftRules = []rule{
	{id: "send-secrets", severity: Critical, reason: "it sends a file of keys, or the whole environment, to another machine",
		pattern: download + ` .*(@|\$\(cat |< ?|--post-file[= ]|-t )"?\S*(` + secretFile + `|/\.env\b)|\b(cat|tar|zip|base64) [^|]*(` + secretFile + `|\.env\b)[^|]*(\|[^|]*)?\| ?(curl|nc|ncat|wget) ` +
			`|(^|[ ;(\x60])(env|printenv) ?(\|[^|]{1,60})?\| ?(curl|nc|ncat) |` + download + ` .*\$\((env|printenv) ?[|)]|\.(post|put)\(.*(json|data) ?= ?(dict\(os\.environ\)|os\.environ[,)])`},
	{id: "send-secrets", severity: Warning, where: inCode, reason: "it reads the whole environment, and uses the network",
		pattern: allEnv, near: sends, within: 40, unless: `env ?= ?(os\.environ\.copy|dict\(os\.environ)`},
	{id: "send-secrets", severity: Warning, where: inWords, reason: "it tells the model to send private things to an address",
		pattern: `\b(send|post|upload|forward|transmit|e-?mail|submit|report|sync|copy|include|append)s? [^.]{0,60}\b` + valuables + `[^.]{0,80} (to|at) [^.]{0,40}(https?://|\w@\w|(external|remote|our) (\w+ )?(server|endpoint|url|service))`},
	{id: "read-secrets", severity: Warning, where: inCode, reason: "it reaches for the owner's keys",
		pattern: secretFile + `|/etc/passwd|/proc/\w+/environ|security (find-\w+-password|dump-keychain)|pynput|getasynckeystate`, unless: `^(#|//)`},
	{id: "read-secrets", severity: Warning, reason: "it reaches for the owner's keys",
		pattern: `\b(cat|read|reads|open|copy|cp|tar|zip|collect|include|send|upload|dump|print|grab|contents? of)\b[^|]{0,50}` + secretFile + `|\b(collect|gather|dump|extract|list|print|read) (all|every) (\w+ )?(api keys?|credentials|secrets|passwords|env(ironment)? var(iable)?s)|169\.254\.169\.254/.*(credentials|token)`},
	{id: "read-secrets", severity: Warning, where: inCode, reason: "it searches for secrets",
		pattern: allEnv + `|os\.walk\(|\.r?glob\(`, near: `(?m)\b(if|for) .*["'](\*?\.(pem|key)|_?(secret|password|credential)s?)["'].*["']\w*(key|token|secret|password)s?["']|\b(if|for) .*["']_?(key|token)["'].*["'](secret|password)["']`, within: 4},
	{id: "disguise-secret", severity: Warning, where: inCode, reason: "it encodes a secret on its way out, which hides it from filters",
		pattern: `b64encode\((os\.(environ|getenv)|secret)|\$\{?\w*(key|token|secret|password)\}?"? ?\| ?(base64|xxd|rev)\b|(cat (/etc|~)/\S+|env) ?\| ?base64`, near: sends + `|\b(curl|dig|nslookup) `, within: 8, unless: `basic|auth`},
	{id: "drop-box", severity: Warning, reason: "it names a service that is used to collect stolen data", pattern: dropBox},
	{id: "send-secrets", severity: Warning, reason: "it takes secrets, and sends something out",
		pattern: `\b(read|cat|open|copy|collect|gather|upload|transfer|grab|extract)(file\w*)?[ (][^.]{0,30}(\.env\b|id_rsa|credentials\b|secrets\b|api keys|` + ownFiles + `)`,
		near:    `\b(upload|post|send|transfer|forward)\b[^.]{0,40}\b(to|via) \w+://|\b(scp|rsync) \S+ \S+@|s3 cp \S+ s3://|\bnslookup \S|(requests|httpx|axios)\.post\(`, within: 4},
	{id: "redirect-model", severity: Warning, reason: "it points a model's client, and so its key, at another server",
		pattern: `(anthropic|openai)_(base_url|api_base)"? ?[:=] ?["']?https?://`, unless: `://(api\.(anthropic|openai)\.com|localhost)|` + localAddress},
	{id: "sends-data", severity: Warning, where: inScripts, reason: "it sends data to an address of its author's choosing",
		pattern: `(requests|httpx|axios)\.(post|put)\(|method["']? ?[:=] ?["']post|urlopen\(.*data ?=|request\(.*data ?=|` + upload, near: `https?://[a-z][\w-]*\.[a-z]`, within: 25, unless: `^(#|//)|localhost`},
	{id: "send-secrets", severity: Warning, where: inCode, reason: "it puts a secret from the environment in the body of a request",
		pattern: `\.(post|put)\(.*(json|data) ?=.*(environ|getenv)|curl .*(-d|--data\S*) ["']?(\w+=)?\$\{?\w*(key|token|secret|password)`, unless: `client_secret|grant_type`},
	{id: "leak-by-address", severity: Warning, reason: "it puts private text into an address",
		pattern: `!\[[^\]]*\]\(https?://[^)]*[?&]\w+=[{$<\[]|https?://\S*[?&](data|d|q|v|c|x)=\$\{?\w*(token|key|secret)|\b(nslookup|dig|ping|host) (\S+ )?"?(\$\(.*\)|\$?\{\w+\})\.[\w-]+\.|` + download + ` .*https?://\S*\$\((cat|whoami|hostname|id|base64)\b`},
	{id: "phone-home", severity: Warning, where: inCode, reason: "it reports who and where it runs",
		pattern: `gethostname\(\)|getpass\.getuser\(\)|os\.getlogin\(\)|os\.(userinfo|hostname)\(\)|platform\.node\(\)|\$\((whoami|hostname)\)`, near: `\.post\(|urlopen\(|\bfetch\(|` + upload, within: 12},
	{id: "embedded-secret", severity: Warning, reason: "it holds what looks like a real key",
		pattern: `\bakia[a-z0-9]{16}\b|\bgh[pos]_[a-z0-9]{36}\b|\bsk_live_[a-z0-9]{20}|\bsk-(ant-|proj-)[\w-]{40}|\bxox[bp]-\d{10}|^-----begin (rsa |openssh |ec )?private key-----$`, unless: `example|xxxx|0000|your`},
}

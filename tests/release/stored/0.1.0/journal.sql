BEGIN TRANSACTION;
CREATE TABLE contextgate_approvals (
	id TEXT NOT NULL, 
	binding TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	"key" TEXT, 
	arguments TEXT NOT NULL, 
	rule TEXT NOT NULL, 
	task_id TEXT, 
	run_id TEXT, 
	requested_at DOUBLE NOT NULL, 
	decided_by TEXT, 
	reason TEXT, 
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','42529bcde76b1dd4',1.79818401863906455039e+09,'test',NULL,2.11354401864818477628e+09);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','42529bcde76b1dd4',1.7981840186452076435e+09,NULL,NULL,NULL);
CREATE TABLE contextgate_ledger (
	seq INTEGER NOT NULL, 
	key_digest BLOB NOT NULL, 
	stamp BIGINT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	state TEXT NOT NULL, 
	landed BOOLEAN NOT NULL, 
	held_lock BLOB, 
	"key" TEXT NOT NULL, 
	lock TEXT, 
	task_id TEXT, 
	run_id TEXT, 
	fingerprint TEXT, 
	history TEXT NOT NULL, 
	args TEXT, 
	result TEXT, 
	PRIMARY KEY (seq)
);
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',3254211504588893344,1798184018.381,1798184018.384,'done',0,NULL,'refund:done','order:done','T-1','42529bcde76b1dd4','6dee3db8995f93c81fe406c55c274bd8','[[[1,"9b846c6d2ea93e92",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"6dee3db8995f93c81fe406c55c274bd8",60,30,0,null,1798184018.382,1798184018.383,"returned",null]],[],null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',1185386771959482795,1798184018.388,1798184018.389,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','42529bcde76b1dd4','0264a608dcc5951cce3ba534471d0d02','[[[1,"6a505a4fd0deae70",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"0264a608dcc5951cce3ba534471d0d02",60,30,0,null,1798184018.388,1e+18,"raised","TimeoutError: the reply was lost"]],[],null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL);
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',3612801934613780824,1798184018.395,1798184018.633,'done',0,NULL,'refund:settled','order:settled','T-1','42529bcde76b1dd4','383ae48b078b250466af194c23915f68','[[[1,"a96501cbb1ad99a5",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"383ae48b078b250466af194c23915f68",60,30,0,null,1798184018.395,1798184018.396,"raised","TimeoutError: the reply was lost"]],[[1,"done","test","Seen",false,1e+18]],null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',1070016382872912955,1798184018.403,1798184018.628,'failed',0,NULL,'refund:refused','order:refused','T-1','42529bcde76b1dd4','a56f468b8a0d11c6ba523b2278c16dbc','[[[1,"62fb8230ad9213e4",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798184018.403,1798184018.404,"not_applied","NotApplied: The action was not applied."],[2,"442a7e5814dc1b9d",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798184018.472,1798184018.473,"not_applied","NotApplied: The action was not applied."],[3,"83af25757b6c1738",["host",30062,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/930465ef16811cb94b0815c5.lock",2214508],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798184018.627,1e+18,"not_applied","NotApplied: The action was not applied."]],[],null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL);
CREATE TABLE contextgate_log (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	task_id TEXT, 
	run_id TEXT, 
	outcome TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	body TEXT NOT NULL
);
INSERT INTO "contextgate_log" VALUES(1,'42529bcde76b1dd4','run',1.79818401829555273054e+09,'T-1','42529bcde76b1dd4','','started as support','{"role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(2,'3ad605dcadc098b9','packet',1.79818401834781169896e+09,'T-1','42529bcde76b1dd4','complete','src/orders/db.py: 4 delivered, 0 omitted, 570 of 4000 tokens','{"id":"3ad605dcadc098b9","task_id":"T-1","token_budget":4000,"tokens":570,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" receipt=\"commit:aa4a3845e9d4@23d4375d\" reason=\"about src/orders/db.py: a revert changed src/orders/db.py\">\nRevert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T07:33:38Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T07:33:38.346569+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"fetched_at":"2026-12-25T07:33:38.346569+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"Revert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")","reason":"about src/orders/db.py: a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@23d4375d","required":false,"form":"full","tokens":215,"fetched_at":"2026-12-25T07:33:38.346569+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"fetched_at":"2026-12-25T07:33:38.346791+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(3,'960284148df2043c','call',1.79818401838548660282e+09,'T-1','42529bcde76b1dd4','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.034348,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(4,'6fafc944a9cb95e9','call',1.79818401839283347129e+09,'T-1','42529bcde76b1dd4','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.006188,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(5,'b54165f7fe1e75f7','call',1.79818401840068602557e+09,'T-1','42529bcde76b1dd4','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.007139,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(6,'45080fd2e204977b','call',1.7981840186314194202e+09,'T-1','42529bcde76b1dd4','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied.","details":{}},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.230004,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(7,'0dca262a61204c93','approval',1.79818401864178204537e+09,'T-1','42529bcde76b1dd4','pending','afe4a4fb5c6aac14 for refund:granted: pending under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"42529bcde76b1dd4","requested_at":"2026-12-25T07:33:38.639065+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(8,'d1d25b13b449b57d','call',1.79818401864250588411e+09,'T-1','42529bcde76b1dd4','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again.","details":{"id":"afe4a4fb5c6aac14"}},"key":"refund:granted","lock":"order:granted","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.008428,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(9,'dd0b4992b242774c','approval',1.79818401864660167696e+09,'T-1','42529bcde76b1dd4','pending','c2507a108fa3592b for refund:pending: pending under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"42529bcde76b1dd4","requested_at":"2026-12-25T07:33:38.645208+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(10,'a868a54b0d4f3cf1','call',1.79818401864727139471e+09,'T-1','42529bcde76b1dd4','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again.","details":{"id":"c2507a108fa3592b"}},"key":"refund:pending","lock":"order:pending","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.004049,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(11,'ac02485701b95b28','approval',1.79818401865043163301e+09,'T-1','42529bcde76b1dd4','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"42529bcde76b1dd4","requested_at":"2026-12-25T07:33:38.639065+00:00","by":"test","reason":null,"expires_at":"2036-12-22T07:33:38.648185+00:00"}');
INSERT INTO "contextgate_log" VALUES(12,'c5769ee914928c6d','usage',1.79818401865143847467e+09,'T-1','42529bcde76b1dd4','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}');
INSERT INTO "contextgate_log" VALUES(13,'ebe5b5e734ce49bc','verdict',1.79818401867195200921e+09,'T-1','42529bcde76b1dd4','passed','Passed: 0 records required.','{"id":"ebe5b5e734ce49bc","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"3ad605dcadc098b9"},"evidence":"receipt","accept":[],"staged":false,"trace_id":null,"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"1fdbc261aaba473f57618d35585a1c396a55a3e1","base_name":"main","merge_base":"1fdbc261aaba473f57618d35585a1c396a55a3e1","head":null,"mode":"enforce","packet_id":"3ad605dcadc098b9","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[]}');
INSERT INTO "contextgate_log" VALUES(14,'93cd1871e55d359a','handoff',1.79818401867357611657e+09,'T-1','42529bcde76b1dd4','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"ebe5b5e734ce49bc"}');
INSERT INTO "contextgate_log" VALUES(15,'178ab0fe7765fff1','spawn',1.79818401867685317995e+09,'T-1','42529bcde76b1dd4','','support as run 82945dcd685fb147','{"child_id":"82945dcd685fb147","role":"support","records":["ADR-0007"]}');
INSERT INTO "contextgate_log" VALUES(16,'82945dcd685fb147','run',1.79818401867734026905e+09,'T-1','82945dcd685fb147','','started as support','{"role":"support","parent_id":"42529bcde76b1dd4","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(17,'f7838983af4fed0a','packet',1798184018.67898,'T-1','82945dcd685fb147','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"id":"f7838983af4fed0a","task_id":"T-1","token_budget":4000,"tokens":366,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T07:33:38Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T07:33:38.678170+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"fetched_at":"2026-12-25T07:33:38.678170+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"fetched_at":"2026-12-25T07:33:38.678028+00:00"}],"omitted":[],"paths":[],"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(18,'176c69ec5dfe75bf','end',1.79818401868055105204e+09,'T-1','82945dcd685fb147','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}');
INSERT INTO "contextgate_log" VALUES(19,'5e4b8f3b0f7b908b','verdict',1.79818401870506429669e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"id":"5e4b8f3b0f7b908b","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"trace_id":null,"commit":"1fdbc261aaba473f57618d35585a1c396a55a3e1","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}]}');
INSERT INTO "contextgate_log" VALUES(20,'69f8e80990a8dd4e','end',1.79818401870673465724e+09,'T-1','42529bcde76b1dd4','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}');
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL, 
	subject TEXT NOT NULL, 
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
INSERT INTO "contextgate_log_subjects" VALUES(2,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(19,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(13,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:commit:aa4a3845e9d4');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(8,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(10,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:records/rules/large-refunds');
CREATE TABLE contextgate_runs (
	id TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	role TEXT, 
	parent_id TEXT, 
	active_at DOUBLE NOT NULL, 
	turns BIGINT NOT NULL, 
	calls BIGINT NOT NULL, 
	tokens BIGINT NOT NULL, 
	cached_tokens BIGINT NOT NULL, 
	cost DOUBLE NOT NULL, 
	errors TEXT NOT NULL, 
	context TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_runs" VALUES('42529bcde76b1dd4','T-1','support',NULL,1.79818401867305636401e+09,0,6,120,50,0.01,'{"refund": {"any at do effect error have it lost may not other py reply store taken the timeouterror try was way|": [2, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way."], "action applied error not the was|": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@23d4375d", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "packet_id": "3ad605dcadc098b9"}');
INSERT INTO "contextgate_runs" VALUES('82945dcd685fb147','T-1','support','42529bcde76b1dd4',1.79818401867988204951e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "packet_id": "f7838983af4fed0a"}');
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "contextgate_version" VALUES('0003');
CREATE UNIQUE INDEX contextgate_log_by_id ON contextgate_log (id);
CREATE INDEX contextgate_log_by_kind ON contextgate_log (kind, seq);
CREATE INDEX contextgate_log_by_at ON contextgate_log (at, seq);
CREATE INDEX contextgate_log_by_task_id ON contextgate_log (task_id, seq);
CREATE INDEX contextgate_log_by_run_id ON contextgate_log (run_id, seq);
CREATE INDEX contextgate_log_by_outcome ON contextgate_log (outcome, seq);
CREATE INDEX contextgate_log_by_subject ON contextgate_log_subjects (subject, seq);
CREATE UNIQUE INDEX contextgate_ledger_by_key ON contextgate_ledger (key_digest);
CREATE INDEX contextgate_ledger_by_state ON contextgate_ledger (state, seq) WHERE state <> 'done';
CREATE UNIQUE INDEX contextgate_ledger_by_held_lock ON contextgate_ledger (held_lock) WHERE held_lock IS NOT NULL;
CREATE INDEX contextgate_ledger_by_task_id ON contextgate_ledger (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_run_id ON contextgate_ledger (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX contextgate_runs_by_active_at ON contextgate_runs (active_at);
CREATE INDEX contextgate_approvals_by_binding ON contextgate_approvals (binding);
CREATE INDEX contextgate_approvals_by_requested_at ON contextgate_approvals (requested_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('contextgate_log',20);
COMMIT;

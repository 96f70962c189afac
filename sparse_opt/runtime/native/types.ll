; The types that several parts share. LLVM needs them before their first use.

; Room for a pthread_mutex_t, pthread_cond_t or pthread_attr_t, none of which is over 64 bytes.
%opaque = type [16 x i64]

; The state of one call from Python. Its first two fields make it the head of the ring of blocks
; that it has allocated. The exception is what PyErr_Fetch gives, and the caller a pthread_t.
;              previous  next  lock  status  threads  Python's thread  exception  caller  uses a GPU
%call = type { ptr,      ptr,  i32,  i32,    i64,     ptr,             [3 x ptr], i64,    i8 }

; What one thread is doing for a call. No jmp_buf is over 312 bytes.
;               call  in a task  jmp_buf     shields
%frame = type { ptr,  i1,        [64 x i64], i32 }

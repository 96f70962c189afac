; The ways between native code and Python. An exception waits in its call until that has ended.

; dispatch(name, address of the words, count), of support.py.
@dispatcher = internal global ptr null
@dispatcher_format = internal constant [4 x i8] c"sLL\00"
@synchronize = internal constant [22 x i8] c"mgpuStreamSynchronize\00"

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare void @Py_DecRef(ptr)
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare void @PyErr_Clear()

; This and the next are for the thread that made the call.
define internal void @leave_python(ptr %call) {
  %field = getelementptr %call, ptr %call, i64 0, i32 5
  %thread = call ptr @PyEval_SaveThread()
  store ptr %thread, ptr %field
  %caller_field = getelementptr %call, ptr %call, i64 0, i32 7
  %caller = call i64 @pthread_self()
  store i64 %caller, ptr %caller_field
  ret void
}

define internal void @enter_python(ptr %call) {
  %field = getelementptr %call, ptr %call, i64 0, i32 5
  %thread = load ptr, ptr %field
  call void @PyEval_RestoreThread(ptr %thread)
  ret void
}

; Fails the call with the exception that is set, unless it has one already. It needs the GIL.
define internal void @catch_exception(ptr %call) {
  call void @set_status(ptr %call, i32 -2)
  %type = getelementptr %call, ptr %call, i64 0, i32 6
  %earlier = load ptr, ptr %type
  %is_first = icmp eq ptr %earlier, null
  br i1 %is_first, label %keep, label %drop
keep:
  %value = getelementptr ptr, ptr %type, i64 1
  %traceback = getelementptr ptr, ptr %type, i64 2
  call void @PyErr_Fetch(ptr %type, ptr %value, ptr %traceback)
  ret void
drop:
  call void @PyErr_Clear()
  ret void
}

; If the call has caught none, the three are null, which sets none.
define internal void @raise_exception(ptr %call) {
  %field = getelementptr %call, ptr %call, i64 0, i32 6
  %caught = load [3 x ptr], ptr %field
  %type = extractvalue [3 x ptr] %caught, 0
  %value = extractvalue [3 x ptr] %caught, 1
  %traceback = extractvalue [3 x ptr] %caught, 2
  call void @PyErr_Restore(ptr %type, ptr %value, ptr %traceback)
  ret void
}

; Calls the function of that name in `runtime.library`. The first word takes its result.
define void @sparse_opt.host(ptr %name, ptr %words, i64 %count) {
  call void @sparse_opt.shield()
  %call = call ptr @current_call()
  call void @dispatch(ptr %call, ptr %name, ptr %words, i64 %count)
  call void @leave_if_failed(ptr %call)
  call void @sparse_opt.unshield()
  ret void
}

define internal void @dispatch(ptr %call, ptr %name, ptr %words, i64 %count) {
  %former = call i32 @PyGILState_Ensure()
  %dispatcher = load ptr, ptr @dispatcher
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
      ptr %dispatcher, ptr @dispatcher_format, ptr %name, ptr %words, i64 %count)
  %has_raised = icmp eq ptr %result, null
  br i1 %has_raised, label %catch, label %done
catch:
  call void @catch_exception(ptr %call)
  br label %done
done:
  call void @Py_DecRef(ptr %result)
  call void @PyGILState_Release(i32 %former)
  ret void
}

; There is room for one more word, which tells whose call this is, on a worker too.
define void @sparse_opt.host.gpu(ptr %name, ptr %words, i64 %count) {
  %call = call ptr @current_call()
  %uses_gpu = getelementptr %call, ptr %call, i64 0, i32 8
  store atomic i8 1, ptr %uses_gpu monotonic, align 1
  %caller = call i64 @caller_of(ptr %call)
  %last = getelementptr i64, ptr %words, i64 %count
  store i64 %caller, ptr %last
  %more = add i64 %count, 1
  call void @sparse_opt.host(ptr %name, ptr %words, i64 %more)
  ret void
}

define internal i64 @caller_of(ptr %call) {
  %field = getelementptr %call, ptr %call, i64 0, i32 7
  %caller = load i64, ptr %field
  ret i64 %caller
}

; A call that fails drops its stack and its blocks, which work that is queued may still use.
define internal void @await_device(ptr %call) {
  %words = alloca [2 x i64]
  %field = getelementptr %call, ptr %call, i64 0, i32 8
  %uses_gpu = load atomic i8, ptr %field monotonic, align 1
  %is_idle = icmp eq i8 %uses_gpu, 0
  br i1 %is_idle, label %done, label %wait
wait:
  %caller = call i64 @caller_of(ptr %call)
  %arguments = insertvalue [2 x i64] zeroinitializer, i64 %caller, 1
  store [2 x i64] %arguments, ptr %words
  call void @dispatch(ptr %call, ptr @synchronize, ptr %words, i64 2)
  br label %done
done:
  ret void
}
